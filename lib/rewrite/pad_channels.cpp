// A convolution of a 3-channel image on copies with a fourth channel of zeros. The engines can then
// load a whole pixel at once.

#include "core/types.hpp"
#include "driver/versions.hpp"
#include "ops/pointwise.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  constexpr std::int64_t colours = 3;
  const Node& head = situation.region.head();
  if (head.kind() != OperationKind::conv || before_ampere(situation.card)) return {};
  const TensorView& x = head.inputs[0];
  const TensorView& w = head.inputs[1];
  // With less work for each element of x, the copy would cost more than it saves.
  const bool pays =
      is_large(head) && multiply_adds(head) > 512 * static_cast<double>(element_count(x.dims));
  if (!pays || !is_half(x.type) || x.dims[1] != colours || w.dims[1] != colours ||
      !has_layout(x, channels_last))
    return {};

  Staging staging(situation.region, situation.buffers);
  for (std::size_t i = 0; i < 2; ++i) {
    const TensorView& given = head.inputs[i];
    Dims dims = given.dims;
    ++dims[1];
    const TensorView padded = staging.stand_in(i, given.type, dims, channels_last.strides(dims));
    staging.before(copy_region(new_literal(situation.buffers, 0), padded));
    staging.replace(i, padded, sliced(padded, 1, 0, colours), given);
  }
  return {staging.finish("pad channels",
                         "a fourth channel of zeros lets the engine load whole pixels")};
}

}  // namespace

constexpr Strategy strategy::pad_channels{
    When::always, propose, {StrategyId::order_epilogue, StrategyId::precompiled_engine}};

}  // namespace cudnnkit::detail
