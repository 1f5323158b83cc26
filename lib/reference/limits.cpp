#include "reference/limits.hpp"

#include <algorithm>

#include "ops/cast.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {

std::vector<ValueLimit> limits_of(const GraphData& graph, Allowance allowance) {
  const bool narrow = allowance.intermediates == Intermediates::narrow && is_half(graph.type);
  std::vector<ValueLimit> limits(graph.values.size());
  const auto type_of = [&](const TensorView& view) {
    return graph.ir.buffers[view.buffer].untyped ? graph.type : view.type;
  };
  for (const Node& node : graph.ir.nodes) {
    const TensorView& first = node.outputs[0];
    const DataType type = type_of(first);
    ValueLimit limit;
    if (!graph.ir.buffers[first.buffer].untyped) limit.type = type;
    if (node.multiplies()) {
      limit.own = error_limit(type, allowance.precision);
      for (const TensorView& input : node.data_inputs()) {
        // Tensor cores add FP8 products in fewer bits than f32 has.
        if (is_fp8(input.type)) limit.own = std::max(limit.own, error_limit(f16));
        // An input and its views are exact, and anything else may have been rounded to its type.
        if (limits[input.buffer].result > 0 && is_real(input.type))
          limit.own = std::max(limit.own, error_limit(type_of(input)));
      }
    } else if (computes(node)) {
      limit.own = std::max(error_limit(node.op->result_type(0).value_or(compute_type(type))),
                           is_real(type) ? 0 : error_limit(compute_type(type)));
    }
    if (narrow && computes(node) && compute_type(type) == compute_type(graph.type)) {
      limit.own = std::max(limit.own, error_limit(graph.type));
      // Of the two 16-bit types, f16 has the smaller range.
      limit.type = type == f16 ? f16 : graph.type;
      limit.may_overflow = true;
    }
    // Arithmetic on whole numbers is exact.
    if (graph.values[first.buffer].whole_bound && !graph.values[first.buffer].from_numbers &&
        node.as<Cast>() == nullptr)
      limit.own = 0;
    limit.result = node.family() == Family::store ? error_limit(type) : limit.own;
    for (const TensorView& input : node.inputs)
      limit.result = std::max(limit.result, limits[input.buffer].result);
    for (const TensorView& output : node.outputs) limits[output.buffer] = limit;
  }
  for (auto node = graph.ir.nodes.rbegin(); node != graph.ir.nodes.rend(); ++node) {
    if (!node->multiplies() && (computes(*node) || !limits[node->outputs[0].buffer].may_overflow))
      continue;
    for (const TensorView& input : node->data_inputs()) limits[input.buffer].may_overflow = true;
    if (node->family() != Family::attention) continue;
    for (const TensorView& output : node->outputs) limits[output.buffer].may_overflow = true;
  }
  return limits;
}

}  // namespace cudnnkit::detail
