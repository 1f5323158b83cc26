// Each thread makes `width` weights that lie side by side along `axis`: 1, or 8 that share their
// block.

#include "codes.cu"

template <Size... sizes>
struct Blocks {
  template <class At>
  static INLINE At of(At point) {
    int axis = 0;
    ((point.at[axis++] /= value_of<sizes>()), ...);
    return point;
  }
};

template <class P>
INLINE void dequantize(const P& p) {
  if (thread_number() >= P::Order::length()) return;
  const auto point = P::Order::point(thread_number());
  const auto scale = p.scales.at(P::Block::of(point));
  const auto zero = p.zero_points.at(P::Block::of(point));
  auto byte = point;
  if constexpr (P::codes_in_byte == 2) byte.at[P::axis] /= 2;
  const auto* const codes = reinterpret_cast<const uint8*>(p.codes.source) + p.codes.offset(byte);
  if constexpr (P::width == 1) {
    const unsigned bits = P::codes_in_byte == 2 ? *codes >> point.at[P::axis] % 2 * 4 & 15 : *codes;
    p.y.put(point, weight_of<P>(bits, scale, zero));
  } else {
    const auto words = *reinterpret_cast<const Pack<unsigned, 2 / P::codes_in_byte>*>(codes);
    const auto weights = eight_weights<P>(words.at, scale, zero);
    Pack<typename P::Weight, 8> in_order;
    for (int i = 0; i < 8; ++i) in_order.at[code_of<P::code>(i)] = weights.at[i];
    write(p.y.source + p.y.offset(point), in_order);
  }
}
