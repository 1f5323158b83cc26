#include "problem.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"

namespace cudnnkit::bench {
namespace {

// cuDNN wants a batch size first.
void raise_rank(PlainTensor& tensor) {
  while (tensor.dims.size() < 3) {
    tensor.strides = detail::inserted(tensor.strides, 0, detail::span(tensor.dims, tensor.strides));
    tensor.dims = detail::inserted(tensor.dims, 0, 1);
  }
}

PlainTensor stored(const detail::GraphData& graph, detail::NodeId id,
                   const detail::Placement& placement) {
  const detail::Node& node = graph.nodes[id];
  return {node.name, placement.type, node.dims, placement.strides, placement.alignment, id};
}

// Fusion engines want one layout throughout the operations that follow the first.
void follow_result_layout(Problem& problem) {
  const Dims order = detail::memory_order(problem.result().strides);
  for (PlainTensor& tensor : problem.tensors) {
    const bool vector =
        element_count(tensor.dims) == *std::max_element(tensor.dims.begin(), tensor.dims.end());
    if (tensor.dims.size() != order.size()) continue;
    if (!tensor.node || (vector && detail::is_dense(tensor.dims, tensor.strides))) {
      tensor.strides = detail::strides_in_order(tensor.dims, order);
    }
  }
}

}  // namespace

std::optional<Problem> plain_problem(const detail::GraphData& graph) {
  Problem problem;
  std::vector<std::size_t> tensor_of(graph.nodes.size());
  for (detail::NodeId id = 0; id < graph.nodes.size(); ++id) {
    const detail::Node& node = graph.nodes[id];
    tensor_of[id] = problem.tensors.size();
    if (const auto* input = std::get_if<detail::InputNode>(&node.what)) {
      problem.tensors.push_back(stored(graph, id, input->placement));
    } else if (const auto* what = std::get_if<detail::Computation>(&node.what)) {
      if (!detail::multiplies(what->kind) && what->kind != OperationKind::pointwise) return {};
      PlainOperation operation{*what, {}, tensor_of[id]};
      for (const detail::NodeId operand : node.operands) {
        operation.inputs.push_back(tensor_of[operand]);
      }
      problem.operations.push_back(operation);
      problem.tensors.push_back({node.name, f32, node.dims, packed.strides(node.dims), 16, {}});
    } else if (const auto* output = std::get_if<detail::OutputNode>(&node.what)) {
      problem.tensors[tensor_of[node.operands[0]]] = stored(graph, id, output->placement);
    } else if (std::holds_alternative<detail::ReshapeNode>(node.what)) {
      // In a case line, only the vector of a bias or a scale is reshaped.
      tensor_of[id] = tensor_of[node.operands[0]];
      problem.tensors[tensor_of[id]].dims = node.dims;
      problem.tensors[tensor_of[id]].strides = packed.strides(node.dims);
    } else {
      return {};
    }
  }
  if (problem.operations.empty()) return {};
  for (PlainTensor& tensor : problem.tensors) raise_rank(tensor);
  follow_result_layout(problem);
  return problem;
}

}  // namespace cudnnkit::bench
