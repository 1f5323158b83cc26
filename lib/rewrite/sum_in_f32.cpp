// A 16-bit matmul with an f32 result of its own, where cuBLASLt would round its partial sums.

#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "rewrite/cuts.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul) return {};
  const Node& head = region.head();
  const DataType type = head.inputs[0].type;
  const TensorView& result = region.result();
  if (!is_half(type) || !is_half(result.type)) return {};
  const MatmulExtent extent{element_count(result.dims), head.inputs[0].dims[2],
                            has_whole_rows(region)};
  if (!may_round_partial_sums(extent, situation.card)) return {};
  if (!is_unfused(region)) return {cut_fusion(region, 1, AtCut::keep_type, situation.buffers)};
  Staging staging(region, situation.buffers);
  staging.stage(2, f32, packed.strides(result.dims));
  return {staging.finish("sum in f32", "with a 16-bit result, the partial sums might be rounded")};
}

}  // namespace

constexpr Strategy strategy::sum_in_f32{
    When::always, propose, {StrategyId::use_cublas, StrategyId::precompiled_engine}};

}  // namespace cudnnkit::detail
