#include "backend/engine_rules.hpp"
#include "graph/refs.hpp"
#include "rewrite/rewrites.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

MaybeRewrite sum_in_f32(const Task& task, ComputeCapability card, Buffers& buffers) {
  const Op& head = task.head();
  const DataType type = head.inputs[0].type;
  const Ref& result = task.ops.back().output;
  if (task.kind() != OperationKind::matmul || size_of(type) != 2 || size_of(result.type) != 2) {
    return std::nullopt;
  }
  MatmulExtent extent{element_count(result.dims), head.inputs[0].dims[2]};
  for (const Ref& matrix : {head.inputs[0], head.inputs[1], result}) {
    extent.whole_rows &= has_whole_rows(type, matrix.dims, matrix.strides);
  }
  if (!may_round_partial_sums(extent, card)) return std::nullopt;
  if (!is_bare(task)) return split_fusion(task, 1, buffers);

  Staging staging(task, buffers);
  staging.stage(2, f32, packed.strides(result.dims));
  return staging.finish("sum in f32", "with a 16-bit result, the partial sums might be rounded");
}

}  // namespace cudnnkit::detail
