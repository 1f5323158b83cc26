// A few rows by 16-bit weights in glue. That is bound by reading the weights, and the libraries'
// kernels, which are shaped for many rows, start slowly or take a second launch to add up their
// parts.

#include "core/types.hpp"
#include "ops/packed_matmul.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::multiply_few_rows(const Situation& situation) {
  constexpr std::int64_t most_rows = 8;
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul || !is_unfused(region)) return {};
  Node node = region.head();
  const DataType type = node.inputs[0].type;
  const Dims& dims = node.result().dims;
  if (!is_half(type) || node.inputs.size() != 2 || dims.size() != 3 || dims[0] != 1 ||
      dims[1] > most_rows)
    return {};
  for (TensorViews* views : {&node.inputs, &node.outputs}) {
    for (TensorView& view : *views) view = reshaped(view, {view.dims[1], view.dims[2]}).value();
  }
  PackedMatmul op;
  op.weights.code = op.weights.to = type;
  op.weights.block = {1, 1};
  if (!situation.policy.refuses(EngineNote::tensor_core))
    op.instructions = instructions_for(type, situation.card);
  if (!op.suits(node.result().dims[0], node.inputs[1]) || !PackedMatmul::reads(node.inputs[0]))
    return {};
  node.op = op.clone();
  return {{"few rows", "one kernel streams the weights past them", {{{std::move(node)}}}}};
}

}  // namespace cudnnkit::detail
