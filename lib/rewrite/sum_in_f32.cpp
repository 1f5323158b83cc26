// A 16-bit matmul with an f32 result of its own, so that no kernel rounds its partial sums.

#include "core/types.hpp"
#include "rewrite/cuts.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::sum_in_f32(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul) return {};
  const Node& head = region.head();
  const DataType type = head.inputs[0].type;
  const TensorView& result = region.result();
  if (!is_half(type) || !is_half(result.type)) return {};

  if (!is_unfused(region)) return {cut_fusion(region, 1, AtCut::keep_type, situation.buffers)};
  Staging staging(region, situation.buffers);
  staging.stage(2, f32, packed.strides(result.dims));
  return {staging.finish("sum in f32", "with a 16-bit result, the partial sums might be rounded")};
}

}  // namespace cudnnkit::detail
