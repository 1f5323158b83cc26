#include "problem.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "ops/reshape.hpp"

namespace cudnnkit::bench {
namespace {

// cuDNN wants a batch size first.
void raise_rank(PlainTensor& tensor) {
  while (tensor.dims.size() < 3) {
    tensor.strides = detail::inserted(tensor.strides, 0, detail::span(tensor.dims, tensor.strides));
    tensor.dims = detail::inserted(tensor.dims, 0, 1);
  }
}

PlainTensor stored(const detail::GraphData& graph, detail::BufferId id) {
  const detail::TensorView& view = graph.values[id].view;
  return {graph.name_of(id), view.type, view.dims, view.strides, view.buffer_alignment, id};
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
  std::vector<std::size_t> tensor_of(graph.values.size());
  for (detail::BufferId id = 0; id < graph.values.size(); ++id) {
    const detail::GraphValue& value = graph.values[id];
    const Dims& dims = value.view.dims;
    tensor_of[id] = problem.tensors.size();
    if (value.kind == detail::ValueKind::input) {
      problem.tensors.push_back(stored(graph, id));
      continue;
    }
    if (!value.producer) return {};
    const detail::Node& node = graph.producer_of(id);
    const std::size_t first = tensor_of[node.inputs[0].buffer];
    if (detail::is_product(node.kind()) || node.kind() == OperationKind::pointwise) {
      PlainOperation operation{node.op, {}, tensor_of[id]};
      for (const detail::TensorView& input : node.inputs)
        operation.inputs.push_back(tensor_of[input.buffer]);
      problem.operations.push_back(operation);
      problem.tensors.push_back({graph.name_of(id), f32, dims, packed.strides(dims), 16, {}});
    } else if (value.kind == detail::ValueKind::output) {
      problem.tensors[first] = stored(graph, id);
    } else if (node.as<detail::Reshape>() != nullptr) {
      // In a case line, only the vector of a bias or a scale is reshaped.
      tensor_of[id] = first;
      problem.tensors[first].dims = dims;
      problem.tensors[first].strides = packed.strides(dims);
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
