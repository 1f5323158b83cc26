// Element types, memory accesses and index arithmetic, for every kernel. A generated source
// defines `Index`, an unsigned type that holds all of its offsets, and `size_table`, and then
// includes one kernel. Code that depends on the card tests PLANNED_SM, such as 70, and not
// __CUDA_ARCH__, so that a newer card can rehearse it.
//
// Nothing is __restrict__, since an output may be the memory of an input.

#pragma once

#define INLINE __device__ __forceinline__

// Every kernel begins with this, so from Hopper on its launch can overlap the end of the one
// before. None signals its own end early, since some of cuDNN's engines read operands before they
// wait.
INLINE void await_earlier_kernels() {
#if PLANNED_SM >= 90
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

struct f16 {
  unsigned short bits;
};
struct bf16 {
  unsigned short bits;
};
using f32 = float;
using f64 = double;
using int8 = signed char;
using uint8 = unsigned char;
using int32 = int;
using uint32 = unsigned;
using int64 = long long;
struct boolean {
  unsigned char byte;
};
struct fp8_e4m3 {
  unsigned char bits;
};
struct fp8_e5m2 {
  unsigned char bits;
};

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

INLINE f32 widened(boolean x) { return x.byte != 0; }
INLINE f32 widened(fp8_e5m2 x) { return widened(f16{static_cast<unsigned short>(x.bits << 8)}); }

// Its bits, moved into an f16, give the number over 256.
INLINE f32 widened(fp8_e4m3 x) {
  const unsigned magnitude = x.bits & 0x7f;
  const unsigned half = magnitude == 0x7f ? 0x7fff : (x.bits & 0x80) << 8 | magnitude << 7;
  return 256 * widened(f16{static_cast<unsigned short>(half)});
}

// Every conversion rounds once: to nearest, ties to even.
template <class From, class To>
INLINE void round_into(From x, To& y) {
  y = static_cast<To>(x);
}

INLINE void round_into(f32 x, f16& y) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y.bits) : "f"(x)); }
INLINE void round_into(f64 x, f16& y) { asm("cvt.rn.f16.f64 %0, %1;" : "=h"(y.bits) : "d"(x)); }

INLINE void round_into(f32 x, bf16& y) {
#if PLANNED_SM >= 80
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

// The integer and FP8 types saturate.
INLINE f64 whole_between(f64 x, f64 low, f64 high) {
  return x != x ? 0 : fmin(fmax(rint(x), low), high);
}
INLINE f32 whole_between(f32 x, f32 low, f32 high) {
  return x != x ? 0 : fminf(fmaxf(rintf(x), low), high);
}

template <class From>
INLINE void round_into(From x, int8& y) {
  y = whole_between(x, From(-128), From(127));
}
template <class From>
INLINE void round_into(From x, uint8& y) {
  y = whole_between(x, From(0), From(255));
}
template <class From>
INLINE void round_into(From x, int32& y) {
  y = x != x ? 0 : __double2int_rn(x);
}
template <class From>
INLINE void round_into(From x, uint32& y) {
  y = x != x ? 0 : __double2uint_rn(x);
}
template <class From>
INLINE void round_into(From x, int64& y) {
  y = x != x ? 0 : __double2ll_rn(x);
}
template <class From>
INLINE void round_into(From x, boolean& y) {
  y.byte = x != 0;
}

template <int mantissa_bits, int bias, int largest, class From>
INLINE unsigned char fp8_bits(From x) {
  if (x != x) return 0x7f;
  const From magnitude = fmin(fabs(x), From(65536));
  const int exponent = max(ilogb(magnitude), 1 - bias);
  const int mantissa = rint(ldexp(magnitude, mantissa_bits - exponent));
  return min(((exponent + bias - 1) << mantissa_bits) + mantissa, largest) |
         (signbit(x) ? 0x80 : 0);
}

template <class From>
INLINE void round_into(From x, fp8_e4m3& y) {
  y.bits = fp8_bits<3, 7, 0x7e>(x);
}
template <class From>
INLINE void round_into(From x, fp8_e5m2& y) {
  y.bits = fp8_bits<2, 15, 0x7b>(x);
}

// The range of an integer type. It is empty for any other.
template <class T>
struct Limits {
  static constexpr int64 lowest = 0, highest = 0;
};
template <int64 low, int64 high>
struct LimitsOf {
  static constexpr int64 lowest = low, highest = high;
};
template <>
struct Limits<int8> : LimitsOf<-128, 127> {};
template <>
struct Limits<uint8> : LimitsOf<0, 255> {};
template <>
struct Limits<int32> : LimitsOf<-0x80000000LL, 0x7fffffff> {};
template <>
struct Limits<uint32> : LimitsOf<0, 0xffffffff> {};
template <>
struct Limits<int64> : LimitsOf<-0x7fffffffffffffffLL - 1, 0x7fffffffffffffffLL> {};

template <class T>
constexpr bool is_integer = Limits<T>::highest > 0;

template <class To, class From>
INLINE To convert(From x) {
  To y;
  if constexpr (is_integer<From> && is_integer<To>) {
    y = x < Limits<To>::lowest    ? Limits<To>::lowest
        : x > Limits<To>::highest ? Limits<To>::highest
                                  : x;
  } else if constexpr (is_integer<From> && sizeof(To) < 4) {
    // What f32 rounds here is far beyond the range or the precision of so small a type.
    round_into(static_cast<f32>(x), y);
  } else {
    round_into(widened(x), y);
  }
  return y;
}

// As `convert`, but an element that keeps its type keeps every bit.
template <class To>
struct Moved {
  template <class From>
  static INLINE To from(From x) {
    return convert<To>(x);
  }
  static INLINE To from(To x) { return x; }
};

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
INLINE Pack<int64, 1> read(int64 number, Index) {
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

// Templates take sizes and strides as codes. A negative one is a place in `size_table`, which the
// host fills once the kernel is loaded; any other is the number itself.
using Size = long long;

template <Size code>
INLINE Index value_of() {
  if constexpr (code < 0) {
    return size_table[-code - 1];
  } else {
    return code;
  }
}

template <Size... strides>
struct Strides {
  static constexpr int rank = sizeof...(strides);

  static INLINE Index offset(const Point<rank>& point) {
    Index sum = 0;
    int axis = 0;
    ((sum += point.at[axis++] * value_of<strides>()), ...);
    return sum;
  }
};

// A source of elements, or a pointer to write through, with its strides.
template <class Source, class Layout>
struct Strided {
  Source source;

  using At = Point<Layout::rank>;
  static INLINE Index offset(const At& point) { return Layout::offset(point); }

  template <int width>
  INLINE auto pack_at(const At& point) const {
    return read<width>(source, offset(point));
  }
  INLINE auto at(const At& point) const { return pack_at<1>(point).at[0]; }

  template <class From>
  INLINE void put(const At& point, From value) const {
    source[offset(point)] = Moved<decltype(at(point))>::from(value);
  }
};

// Stands for an operand that there is none of.
struct Absent {
  template <class At>
  INLINE Absent at(const At&) const {
    return {};
  }
};

template <class A, class B>
constexpr bool is_same = false;
template <class T>
constexpr bool is_same<T, T> = true;

// One digit of a mixed-radix counter: it takes `count` values, `step` apart along `axis`.
template <int axis, Size count, Size step>
struct Digit {
  static INLINE Index radix() { return value_of<count>(); }

  template <int rank>
  static INLINE void advance(Point<rank>& point, Index steps) {
    point.at[axis] += steps * value_of<step>();
  }

  template <int rank>
  static INLINE void take(Index& number, Point<rank>& point) {
    // A division by a number that is not known yet is slow, and the last digits need none.
    if (count < 0 && number < radix()) {
      advance(point, number);
      number = 0;
      return;
    }
    advance(point, number % radix());
    number /= radix();
  }
};

// An order in which to visit points, fastest digit first. Past `length` it starts again.
template <int axes, class... Digits>
struct Walk {
  static constexpr int rank = axes;
  static INLINE Index length() { return (Digits::radix() * ...); }

  static INLINE Point<rank> point(Index number) {
    Point<rank> point{};
    (Digits::take(number, point), ...);
    return point;
  }

  // For a number below the length, a lone digit needs neither a division nor a branch.
  static INLINE Point<rank> point_within(Index number) {
    if (sizeof...(Digits) > 1) return point(number);
    Point<rank> point{};
    (Digits::advance(point, number), ...);
    return point;
  }
};

template <class T, int count>
struct Registers {
  T at[count];
};

template <class T, int width>
__device__ T element_of(Pack<T, width>);

// For a kernel in which each thread has one number.
INLINE Index thread_number() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

// As the enum of the library, and as the struct in glue.hpp.
enum class OutOfRange { error, zeros, from_end };
struct IndexReport {
  volatile unsigned long long* word;
  unsigned long long tag;
};

// Where an index points along an axis of `size` elements, or `size` if `extent` elements do not fit
// there.
template <OutOfRange rule>
INLINE int64 place_of(int64 index, int64 size, IndexReport report, int64 extent = 1) {
  const int64 place = rule == OutOfRange::from_end && index < 0 ? index + size : index;
  if (place >= 0 && place <= size - extent) return place;
  if (rule != OutOfRange::zeros && report.word != nullptr)
    *report.word = report.tag << 32 | static_cast<uint32>(convert<int32>(index));
  return size;
}
