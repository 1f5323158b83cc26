#include "reference/limits.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/numbers.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {

bool stores(const Node& node) {
  return std::holds_alternative<OutputNode>(node.what) ||
         std::holds_alternative<UpdateNode>(node.what);
}

bool computes(const Node& node) {
  return std::holds_alternative<Computation>(node.what) ||
         std::holds_alternative<SoftmaxNode>(node.what);
}

const Placement* placement_of(const GraphData& graph, NodeId node) {
  const auto& what = graph.nodes[node].what;
  if (const auto* input = std::get_if<InputNode>(&what)) return &input->placement;
  if (const auto* output = std::get_if<OutputNode>(&what)) return &output->placement;
  if (!std::holds_alternative<UpdateNode>(what)) return nullptr;
  return placement_of(graph, graph.nodes[node].operands[0]);
}

std::vector<NodeLimit> limits_of(const GraphData& graph, Precision precision) {
  std::vector<NodeLimit> limits(graph.nodes.size());
  // As `result`, before any store. It is 0 for an input and its views, which are exact.
  std::vector<double> passed(graph.nodes.size());
  const auto type_of = [&](NodeId id) { return graph.nodes[id].type.value_or(graph.type); };
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    double& own = limits[id].own;
    const auto* computation = std::get_if<Computation>(&node.what);
    if (computation != nullptr && multiplies(computation->kind)) {
      own = error_limit(type_of(id), precision);
      for (const NodeId operand : node.operands) {
        if (passed[operand] > 0) own = std::max(own, error_limit(type_of(operand)));
      }
    } else if (computes(node)) {
      own = error_limit(compute_type(type_of(id)));
    }
    passed[id] = own;
    for (const NodeId operand : node.operands) passed[id] = std::max(passed[id], passed[operand]);
    limits[id].result = passed[id];
    if (stores(node)) {
      limits[id].result = std::max(passed[id], error_limit(placement_of(graph, id)->type));
    }
  }
  return limits;
}

}  // namespace cudnnkit::detail
