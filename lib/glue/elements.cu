// Element types, memory accesses and index arithmetic, for every kernel. A generated source
// defines `Index`, an unsigned type that holds all of its offsets, and then includes one kernel.
//
// Nothing is __restrict__, since an output may be the memory of an input.

#define INLINE __device__ __forceinline__

struct f16 {
  unsigned short bits;
};
struct bf16 {
  unsigned short bits;
};
using f32 = float;
using f64 = double;

template <class T>
INLINE T widened(T x) {
  return x;
}

INLINE f32 widened(f16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

INLINE f32 widened(bf16 x) { return __uint_as_float(unsigned{x.bits} << 16); }

// Every conversion rounds once: to nearest, ties to even.
template <class From, class To>
INLINE void round_into(From x, To& y) {
  y = static_cast<To>(x);
}

INLINE void round_into(f32 x, f16& y) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y.bits) : "f"(x)); }
INLINE void round_into(f64 x, f16& y) { asm("cvt.rn.f16.f64 %0, %1;" : "=h"(y.bits) : "d"(x)); }

INLINE void round_into(f32 x, bf16& y) {
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y.bits) : "f"(x));
#else
  const unsigned bits = __float_as_uint(x);
  y.bits = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

INLINE void round_into(f64 x, bf16& y) {
  // The last bit records that something was cut off, so a near tie does not become a tie.
  const f32 cut = __double2float_rz(x);
  round_into(__uint_as_float(__float_as_uint(cut) | (cut != x)), y);
}

template <class To, class From>
INLINE To convert(From x) {
  To y;
  round_into(widened(x), y);
  return y;
}

template <class T>
INLINE T infinity() {
  return __uint_as_float(0x7f800000);
}

// Unlike fmin and fmax, these let a NaN through.
template <class T>
INLINE T least(T a, T b) {
  return a < b || a != a ? a : b;
}

template <class T>
INLINE T greatest(T a, T b) {
  return a > b || a != a ? a : b;
}

// Neighbours in memory that one instruction moves.
template <class T, int width>
struct alignas(sizeof(T) * width) Pack {
  T at[width];
};

// A tensor with no memory, whose elements equal their own offsets.
struct Position {
  long long first;
};

// A source of elements is a pointer, a number or a position. Only the first has wide packs.
template <int width, class T>
INLINE Pack<T, width> read(const T* source, Index offset) {
  return *reinterpret_cast<const Pack<T, width>*>(source + offset);
}

template <int width>
INLINE Pack<f64, 1> read(f64 number, Index) {
  return {{number}};
}

template <int width>
INLINE Pack<long long, 1> read(Position position, Index offset) {
  return {{position.first + static_cast<long long>(offset)}};
}

template <class T, int width>
INLINE void write(T* target, const Pack<T, width>& pack) {
  *reinterpret_cast<Pack<T, width>*>(target) = pack;
}

template <int rank>
struct Point {
  Index at[rank];
};

template <Index... strides>
struct Strides {
  static INLINE Index offset(const Point<sizeof...(strides)>& point) {
    Index sum = 0;
    int axis = 0;
    ((sum += point.at[axis++] * strides), ...);
    return sum;
  }
};

// One digit of a mixed-radix counter: it takes `count` values, `step` apart along `axis`.
template <int axis, Index count, Index step>
struct Digit {
  static constexpr Index radix = count;

  template <int rank>
  static INLINE void take(Index& number, Point<rank>& point) {
    point.at[axis] += number % count * step;
    number /= count;
  }
};

// An order in which to visit points, fastest digit first. Past `length` it starts again.
template <int axes, class... Digits>
struct Walk {
  static constexpr int rank = axes;
  static constexpr Index length = (Digits::radix * ...);

  static INLINE Point<rank> point(Index number) {
    Point<rank> point{};
    (Digits::take(number, point), ...);
    return point;
  }
};
