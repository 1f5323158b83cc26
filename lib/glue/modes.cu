// The pointwise modes under their public names, for T = f32 or f64, and some for int64. Follows
// elements.cu.

namespace mode {

// clang-format off
template <class T> INLINE T identity(T x) { return x; }
template <class T> INLINE T abs(T x) { return ::fabs(x); }
template <class T> INLINE T ceil(T x) { return ::ceil(x); }
template <class T> INLINE T cos(T x) { return ::cos(x); }
template <class T> INLINE T erf(T x) { return ::erf(x); }
template <class T> INLINE T exp(T x) { return ::exp(x); }
template <class T> INLINE T floor(T x) { return ::floor(x); }
template <class T> INLINE T log(T x) { return ::log(x); }
template <class T> INLINE T neg(T x) { return -x; }
template <class T> INLINE T reciprocal(T x) { return 1 / x; }
template <class T> INLINE T rsqrt(T x) { return 1 / ::sqrt(x); }
template <class T> INLINE T sin(T x) { return ::sin(x); }
template <class T> INLINE T sqrt(T x) { return ::sqrt(x); }
template <class T> INLINE T tan(T x) { return ::tan(x); }
template <class T> INLINE T tanh(T x) { return ::tanh(x); }
template <class T> INLINE T logical_not(T x) { return x == 0; }

template <class T> INLINE T add(T a, T b) { return a + b; }
template <class T> INLINE T add_square(T a, T b) { return ::fma(b, b, a); }
template <class T> INLINE T sub(T a, T b) { return a - b; }
template <class T> INLINE T mul(T a, T b) { return a * b; }
template <class T> INLINE T div(T a, T b) { return a / b; }
template <class T> INLINE T mod(T a, T b) { return ::fmod(a, b); }
template <class T> INLINE T pow(T a, T b) { return ::pow(a, b); }
template <class T> INLINE T min(T a, T b) { return least(a, b); }
template <class T> INLINE T max(T a, T b) { return greatest(a, b); }
template <class T> INLINE T atan2(T a, T b) { return ::atan2(a, b); }
template <class T> INLINE T equal(T a, T b) { return a == b; }
template <class T> INLINE T not_equal(T a, T b) { return a != b; }
template <class T> INLINE T greater(T a, T b) { return a > b; }
template <class T> INLINE T greater_equal(T a, T b) { return a >= b; }
template <class T> INLINE T less(T a, T b) { return a < b; }
template <class T> INLINE T less_equal(T a, T b) { return a <= b; }
template <class T> INLINE T logical_and(T a, T b) { return a != 0 && b != 0; }
template <class T> INLINE T logical_or(T a, T b) { return a != 0 || b != 0; }
template <class T> INLINE T select(T a, T b, T condition) { return condition != 0 ? a : b; }

// Whole numbers wrap around, which only unsigned arithmetic is sure to do.
using Bits = unsigned long long;
INLINE int64 add(int64 a, int64 b) { return Bits(a) + Bits(b); }
INLINE int64 sub(int64 a, int64 b) { return Bits(a) - Bits(b); }
INLINE int64 mul(int64 a, int64 b) { return Bits(a) * Bits(b); }
INLINE int64 add_square(int64 a, int64 b) { return add(a, mul(b, b)); }
INLINE int64 neg(int64 x) { return sub(0, x); }
INLINE int64 abs(int64 x) { return x < 0 ? neg(x) : x; }
INLINE int64 ceil(int64 x) { return x; }
INLINE int64 floor(int64 x) { return x; }
INLINE int64 mod(int64 a, int64 b) { return b == 0 || b == -1 ? 0 : a % b; }
// clang-format on

template <class T>
INLINE T floor_mod(T a, T b) {
  const T rest = mod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
INLINE T relu(T x, T lower, T upper, T slope) {
  if (slope == 0) return x <= lower ? lower : least(x, upper);
  return x > lower ? least(x, upper) : lower + slope * (x - lower);
}

template <class T>
INLINE T relu_backward(T dy, T x, T lower, T upper, T slope) {
  // With no upper clip, an infinite x is on the sloping part too.
  if (upper < infinity<T>() && !(x < upper)) return 0;
  if (slope == 0) return x <= lower ? 0 : dy;
  return x > lower ? dy : dy * slope;
}

template <class T>
INLINE T elu(T x, T alpha) {
  return x > 0 ? x : alpha * ::expm1(x);
}

template <class T>
INLINE T elu_backward(T dy, T x, T alpha) {
  return x > 0 ? dy : dy * alpha * ::exp(x);
}

// Working from exp(-|x|) neither overflows nor cancels in the tails.
template <class T>
INLINE T sigmoid(T x) {
  const T tail = ::exp(-::fabs(x));
  return (x > 0 ? 1 : tail) / (1 + tail);
}

template <class T>
INLINE T sigmoid_slope(T x) {
  const T tail = ::exp(-::fabs(x));
  return tail / ((1 + tail) * (1 + tail));
}

// A polynomial times a decaying exponential, which wins even where the polynomial overflows.
template <class T>
INLINE T damped(T polynomial, T decay) {
  return decay == 0 ? 0 : polynomial * decay;
}

template <class T>
INLINE T sigmoid_backward(T dy, T x) {
  return dy * sigmoid_slope(x);
}

template <class T>
INLINE T tanh_backward(T dy, T x) {
  return dy * (4 * sigmoid_slope(2 * x));
}

template <class T>
INLINE T softplus(T x, T beta) {
  const T z = beta * x;
  return (z > 0 ? x : 0) + ::log1p(::exp(-::fabs(z))) / beta;
}

template <class T>
INLINE T softplus_backward(T dy, T x, T beta) {
  return dy * sigmoid(beta * x);
}

template <class T>
INLINE T swish(T x, T beta) {
  return x * sigmoid(beta * x);
}

template <class T>
INLINE T swish_backward(T dy, T x, T beta) {
  const T z = beta * x;
  return dy * (sigmoid(z) + damped(z, sigmoid_slope(z)));
}

constexpr f64 root_of_half = 0.70710678118654752440;
constexpr f64 normal_peak = 0.39894228040143267794;  // 1 / sqrt(2 pi).
constexpr f64 gelu_cubic = 0.044715;

template <class T>
INLINE T normal_cdf(T x) {
  return ::erfc(-x * T(root_of_half)) / 2;
}

// With erfc, a GELU takes longer than its loads and stores. The tail beyond a is exp(-a^2 / 2)
// times a smooth function of t, which this minimax polynomial gives to a relative error of 2e-7.
INLINE f32 normal_cdf(f32 x) {
  constexpr f32 coefficients[] = {0.0309686977f, -0.149891108f, 0.236987635f,
                                  -0.135934189f, 0.150895789f,  0.0550981127f,
                                  0.103012078f,  0.104111455f,  0.10475152f};
  constexpr f32 minus_half_log2_e = -0.721347520f;
  f32 t, bell;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(t) : "f"(fmaf(fabsf(x), 0.2625f, 1)));
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(bell) : "f"(x * x * minus_half_log2_e));
  f32 sum = coefficients[0];
#pragma unroll
  for (int i = 1; i < 9; ++i) sum = fmaf(sum, t, coefficients[i]);
  const f32 tail = sum * (t * bell);
  return x > 0 ? 1 - tail : tail;
}

template <class T>
INLINE T gelu(T x) {
  return x * normal_cdf(x);
}

template <class T>
INLINE T gelu_backward(T dy, T x) {
  return dy * (normal_cdf(x) + damped(x, T(normal_peak) * ::exp(-x * x / 2)));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. This is 2u.
template <class T>
INLINE T gelu_logit(T x) {
  return T(4 * normal_peak) * x * (1 + T(gelu_cubic) * x * x);
}

template <class T>
INLINE T gelu_tanh(T x) {
  return x * sigmoid(gelu_logit(x));
}

template <class T>
INLINE T gelu_tanh_backward(T dy, T x) {
  const T z = gelu_logit(x);
  const T dz = T(4 * normal_peak) * (1 + T(3 * gelu_cubic) * x * x);
  return dy * (sigmoid(z) + damped(x * dz, sigmoid_slope(z)));
}

INLINE int64 pow(int64 base, int64 exponent) {
  int64 power = 1;
  for (; exponent > 0; exponent /= 2, base = mul(base, base)) {
    if (exponent % 2 != 0) power = mul(power, base);
  }
  return power;
}

// For DropoutMask: output number `first + position` of SplitMix64, from a scrambled seed.
INLINE Bits scrambled(Bits z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}
INLINE Bits drawn(int64 seed, int64 position, int64 first) {
  return scrambled(scrambled(seed) + Bits(first + position + 1) * 0x9e3779b97f4a7c15);
}
INLINE int64 survives(int64 seed, int64 position, int64 first, int64 threshold) {
  return drawn(seed, position, first) >> 11 >= Bits(threshold);
}
INLINE int64 random_bits(int64 seed, int64 position, int64 first, int64 count) {
  return drawn(seed, position, first) >> (64 - count);
}

// For Encode: the bits of the nearest number that a coded type has.
template <class T>
INLINE T int4_code(T x) {
  return static_cast<int>(whole_between(x, T(-8), T(7))) & 15;
}
template <class T>
INLINE T uint4_code(T x) {
  return whole_between(x, T(0), T(15));
}
template <class T>
INLINE T fp4_e2m1_code(T x) {
  const int bits = x != x ? 0 : fp8_bits<1, 1, 7>(x);
  return (bits & 7) | bits >> 4;
}
template <class T>
INLINE T fp8_e8m0_code(T x) {
  if (x != x) return 255;
  const T within = ::fmin(::fmax(x, T(0x1p-127)), T(0x1p127));
  const int exponent = ::ilogb(within);
  return exponent + 127 + (::ldexp(within, -exponent) >= T(1.5));
}

// The parts of Tf32Part.
constexpr unsigned below_tf32 = 0x1fff;
INLINE bool is_finite(f32 x) { return ::fabs(x) < infinity<f32>(); }
INLINE f32 tf32_high(f32 x) {
  if (x != x) return __uint_as_float(0x7fc00000);
  const unsigned kept = __float_as_uint(x) & ~below_tf32;
  const bool vanishes = x != 0 && __uint_as_float(kept) == 0;
  return __uint_as_float(vanishes ? kept + below_tf32 + 1 : kept);
}
INLINE f32 tf32_finite_high(f32 x) { return is_finite(x) ? tf32_high(x) : 0; }
INLINE f32 tf32_low(f32 x) {
  if (!is_finite(x)) return 0;
  return __uint_as_float((__float_as_uint(x - tf32_high(x)) + below_tf32 / 2 + 1) & ~below_tf32);
}

// The parts of F16Scaling.
INLINE f32 f16_exponent(f32 x) {
  const int biased = __float_as_uint(x) >> 23 & 0xff;
  return biased == 0xff ? -126 : ::max(biased - 127 - 14, -126);
}
// In two steps, since f32 may not hold the whole power.
INLINE f32 f16_restored(f32 x, f32 exponent) {
  const int whole = static_cast<int>(fminf(fmaxf(exponent, -252), 254));
  const auto power = [](int n) { return __uint_as_float(n + 127 << 23); };
  return x * power(whole / 2) * power(whole - whole / 2);
}
INLINE f32 f16_high(f32 x, f32 exponent) {
  const f32 scaled = f16_restored(x, -exponent);
  return x != 0 && ::fabs(scaled) < 0x1p-24f ? copysignf(0x1p-24f, x) : scaled;
}
INLINE f32 f16_finite_high(f32 x, f32 exponent) { return is_finite(x) ? f16_high(x, exponent) : 0; }
INLINE f32 f16_low(f32 x, f32 exponent) {
  if (!is_finite(x)) return 0;
  return f16_restored(x, -exponent) - widened(convert<f16>(f16_high(x, exponent)));
}

}  // namespace mode
