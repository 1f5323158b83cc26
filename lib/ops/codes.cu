// Quantized numbers, and the weights that they stand for.

#include "elements.cu"

// Weights of 16 bits are their own codes.
enum class Code { int8, uint8, fp8_e4m3, fp8_e5m2, fp8_e8m0, f16, bf16, fp4_e2m1, int4, uint4 };

template <Code code>
constexpr int bits_in = code >= Code::fp4_e2m1 ? 4
                        : code >= Code::f16    ? 16
                                               : 8;
template <Code code>
constexpr bool is_whole = code <= Code::uint8 || code >= Code::int4;
// Flipping this bit of a signed code adds as much to it, which makes it unsigned.
template <Code code>
constexpr unsigned sign_bit = code == Code::int8   ? 128
                              : code == Code::int4 ? 8
                                                   : 0;

template <Code code>
INLINE f32 decoded(unsigned bits) {
  if constexpr (is_whole<code>) {
    // In the mantissa of 2^23, it needs no conversion.
    return __uint_as_float(0x4b000000 | (bits ^ sign_bit<code>)) - (0x800000 + sign_bit<code>);
  } else if constexpr (code == Code::fp4_e2m1) {
    return 16384 * widened(f16{static_cast<unsigned short>((bits & 8) << 12 | (bits & 7) << 9)});
  } else if constexpr (code == Code::fp8_e8m0) {
    return __uint_as_float(bits == 255 ? 0x7fc00000 : bits == 0 ? 0x400000 : bits << 23);
  } else if constexpr (code == Code::fp8_e4m3) {
    return widened(fp8_e4m3{static_cast<unsigned char>(bits)});
  } else {
    return widened(fp8_e5m2{static_cast<unsigned char>(bits)});
  }
}

// P has the `code`, and the types `Weight` and `Arithmetic`. Either factor may be Absent.
template <class P, class Scale, class Zero>
INLINE typename P::Weight weight_of(unsigned bits, Scale scale, Zero zero) {
  using Arithmetic = typename P::Arithmetic;
  Arithmetic x = decoded<P::code>(bits);
  if constexpr (!is_same<Zero, Absent>) x -= convert<Arithmetic>(zero);
  if constexpr (!is_same<Scale, Absent>) x *= convert<Arithmetic>(scale);
  return convert<typename P::Weight>(x);
}

// Eight weights come out of their codes in an order that costs no moves. This is the code of weight
// i.
template <Code code>
INLINE constexpr int code_of(int i) {
  return bits_in<code> == 4 ? i / 2 + i % 2 * 4 : i;
}

INLINE unsigned twice(f16 x) { return x.bits * 0x10001U; }

// Whole codes go two at a time into the mantissa of 1024 in f16. The difference from a whole zero
// point is then exact, and the product is rounded once, as it is in `weight_of`.
template <Code code, class Scale, class Zero>
INLINE Pack<f16, 8> weights_in_pairs(const unsigned* words, Scale scale, Zero zero) {
  f32 origin = 1024 + sign_bit<code>;
  if constexpr (!is_same<Zero, Absent>) origin += zero;
  const unsigned origins = twice(convert<f16>(origin));
  Pack<f16, 8> weights;
  for (int i = 0; i < 4; ++i) {
    unsigned pair;
    if constexpr (bits_in<code> == 4) {
      pair = (words[0] >> 4 * i & 0xf000f) ^ (0x64006400 | sign_bit<code> * 0x10001);
    } else {
      pair = __byte_perm(words[i / 2] ^ sign_bit<code> * 0x1010101, 0x64, i % 2 ? 0x4342 : 0x4140);
    }
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(origins));
    if constexpr (!is_same<Scale, Absent>)
      asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(twice(scale)));
    weights.at[2 * i].bits = pair;
    weights.at[2 * i + 1].bits = pair >> 16;
  }
  return weights;
}

// From as many words as their codes fill.
template <class P, class Scale, class Zero>
INLINE Pack<typename P::Weight, 8> eight_weights(const unsigned* words, Scale scale, Zero zero) {
  constexpr int bits = bits_in<P::code>;
  if constexpr (bits == 16) {
    Pack<typename P::Weight, 8> weights;
    for (int i = 0; i < 8; ++i) weights.at[i].bits = words[i / 2] >> i % 2 * 16;
    return weights;
  } else if constexpr (is_whole<P::code> && is_same<typename P::Weight, f16> &&
                       (is_same<Scale, f16> || is_same<Scale, Absent>)&&(
                           is_same<Zero, int8> || is_same<Zero, uint8> || is_same<Zero, Absent>)) {
    return weights_in_pairs<P::code>(words, scale, zero);
  } else {
    Pack<typename P::Weight, 8> weights;
    for (int i = 0; i < 8; ++i) {
      const int place = code_of<P::code>(i) * bits;
      weights.at[i] =
          weight_of<P>(words[place / 32] >> place % 32 & ((1 << bits) - 1), scale, zero);
    }
    return weights;
  }
}
