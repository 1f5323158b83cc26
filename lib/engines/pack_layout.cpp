#include "engines/pack_layout.hpp"

#include <algorithm>

#include "backend/graph_state.hpp"
#include "backend/tensor_state.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

// A tensor that is only read through its transpose is not.
bool is_known_to_cudnn(const Operations& operations, const backend::Tensor& tensor) {
  const auto names_it = [&](const backend::Tensor& used) {
    return is_same(used, tensor) ||
           (used.ragged_offsets() != nullptr && is_same(*used.ragged_offsets(), tensor));
  };
  return std::any_of(
      operations.begin(), operations.end(), [&](const backend::Operation& operation) {
        return std::any_of(operation.inputs().begin(), operation.inputs().end(), names_it) ||
               std::any_of(operation.outputs().begin(), operation.outputs().end(), names_it);
      });
}

}  // namespace

PackLayout::PackLayout(const backend::OperationGraph& graph, std::size_t engine_workspace)
    : workspace_bytes_(engine_workspace) {
  for (const backend::Tensor& tensor : tensors_in(graph.operations())) {
    if (tensor.residence() == backend::Residence::virtual_tensor ||
        !is_known_to_cudnn(graph.operations(), tensor))
      continue;
    const TensorState& state = state_of(tensor);
    ids_.push_back(tensor.id());
    if (tensor.number()) {
      store_number(tensor.type(), *tensor.number(),
                   &entries_.emplace_back(Entry{Entry::Source::number}).element);
    } else if (state.use == TensorUse::workspace) {
      entries_.push_back(
          {Entry::Source::workspace, round_up(workspace_bytes_, workspace_alignment)});
      workspace_bytes_ = entries_.back().at + span(tensor.dims(), tensor.strides()) *
                                                  state.vector_count * size_of(tensor.type());
    } else {
      entries_.push_back(
          {Entry::Source::bound,
           position_of(state.transpose_of.value_or(tensor), graph.bound_tensors()).value()});
    }
  }
}

void PackLayout::fill(const std::vector<void*>& bound, void* workspace,
                      std::vector<void*>& pointers) const {
  pointers.clear();
  for (const Entry& entry : entries_) {
    switch (entry.source) {
      case Entry::Source::bound:
        pointers.push_back(bound[entry.at]);
        break;
      case Entry::Source::workspace:
        pointers.push_back(static_cast<char*>(workspace) + entry.at);
        break;
      // cuDNN only reads it.
      case Entry::Source::number:
        pointers.push_back(const_cast<double*>(&entry.element));
        break;
    }
  }
}

}  // namespace cudnnkit::detail
