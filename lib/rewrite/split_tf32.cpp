// An f32 matmul as one TF32 matmul of three times the depth, for Precision::tf32x3.

#include <array>

#include "driver/versions.hpp"
#include "ops/tf32_part.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::split_tf32(const Situation& situation) {
  const Region& region = situation.region;

  const Node& head = region.head();
  if (!is_unfused(region) || region.kind() != OperationKind::matmul || head.inputs[0].type != f32 ||
      head.precision != Precision::tf32x3 ||
      head.inputs[0].dims[2] > deepest_tf32x3(situation.card)) {
    return {};
  }
  if (before_ampere(situation.card)) return {};
  // a b = low(a) high(b) + high(a) low(b) + high(a) high(b), less a term below f32's rounding.
  // The small terms go first, while the sum is still small enough to keep their bits. Infinities
  // enter only the last term: times a low part of 0 they would make NaN.
  constexpr std::array<std::array<Tf32Half, 3>, 2> parts{
      {{Tf32Half::low, Tf32Half::finite_high, Tf32Half::high},
       {Tf32Half::finite_high, Tf32Half::low, Tf32Half::high}}};
  Staging staging(region, situation.buffers);
  for (std::size_t i = 0; i < 2; ++i) {
    const std::size_t axis = 2 - i;
    const TensorView whole = staging.distinct(i);
    const std::int64_t depth = whole.dims[axis];
    Dims dims = whole.dims;
    dims[axis] *= 3;
    // TF32 engines are fastest with the depth contiguous in both operands.
    const TensorView stacked =
        staging.stand_in(i, f32, dims, (i == 0 ? packed : transposed).strides(dims));
    Region split;
    for (const Tf32Half part : parts[i]) {
      const auto begin = static_cast<std::int64_t>(split.nodes.size()) * depth;
      split.nodes.push_back(
          {std::make_shared<Tf32Part>(part), {whole}, {sliced(stacked, axis, begin, depth)}});
    }
    staging.before(std::move(split));
    dims[0] = head.result().dims[0];
    staging.tensor(i) = broadcast(stacked, dims);
  }
  staging.head().precision = Precision::tf32;
  return {staging.finish("tf32x3", "three TF32 products of high and low parts")};
}

}  // namespace cudnnkit::detail
