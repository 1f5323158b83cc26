#include <algorithm>
#include <unordered_set>

#include "backend/graph_state.hpp"
#include "backend/operation_state.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

using backend::Operation;
using backend::Tensor;

std::optional<std::size_t> position_of(const Tensor& tensor, const std::vector<Tensor>& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (is_same(tensors[i], tensor)) return i;
  }
  return std::nullopt;
}

Operations with_producers(const Operations& operations) {
  std::unordered_set<const void*> seen;
  for (const Operation& operation : operations) seen.insert(identity_of(operation.descriptor()));
  Operations all(operations.rbegin(), operations.rend());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Operation reader = all[i];
    for (const Tensor& input : reader.inputs()) {
      const std::optional<Operation>& producer = state_of(input).producer;
      if (producer && seen.insert(identity_of(producer->descriptor())).second)
        all.push_back(*producer);
    }
  }
  return {all.rbegin(), all.rend()};
}

Operations producers_first(Operations waiting) {
  std::unordered_set<const void*> pending;
  for (const Operation& operation : waiting) {
    for (const Tensor& output : operation.outputs()) pending.insert(identity_of(output));
  }
  const auto is_pending = [&](const Tensor& tensor) {
    return pending.count(identity_of(tensor)) > 0;
  };
  Operations ordered;
  while (!waiting.empty()) {
    const auto ready =
        std::find_if(waiting.begin(), waiting.end(), [&](const Operation& operation) {
          return std::none_of(operation.inputs().begin(), operation.inputs().end(), is_pending);
        });
    if (ready == waiting.end()) {
      const std::vector<Tensor>& inputs = waiting.front().inputs();
      invalid(
          "operation graph: ", named(*std::find_if(inputs.begin(), inputs.end(), is_pending)),
          " waits on a cycle. To work in place, build two tensors and bind one pointer to both.");
    }
    for (const Tensor& output : ready->outputs()) pending.erase(identity_of(output));
    ordered.push_back(*ready);
    waiting.erase(ready);
  }
  return ordered;
}

std::vector<Tensor> tensors_in(const Operations& operations) {
  std::vector<Tensor> tensors;
  std::unordered_set<const void*> seen;
  const auto add = [&](const Tensor& tensor) {
    if (seen.insert(identity_of(tensor)).second) tensors.push_back(tensor);
  };
  for (const Operation& operation : operations) {
    for (const std::vector<Tensor>* list : {&operation.inputs(), &operation.outputs()}) {
      for (const Tensor& tensor : *list) {
        if (const std::optional<Tensor>& source = state_of(tensor).transpose_of) add(*source);
        if (tensor.ragged_offsets() != nullptr) add(*tensor.ragged_offsets());
        add(tensor);
      }
    }
  }
  return tensors;
}

std::vector<Tensor> bound_tensors_in(const Operations& operations) {
  std::vector<Tensor> bound;
  for (const Tensor& tensor : tensors_in(operations)) {
    if (is_bound(tensor)) bound.push_back(tensor);
  }
  std::sort(bound.begin(), bound.end(),
            [](const Tensor& a, const Tensor& b) { return a.id() < b.id(); });
  return bound;
}

bool is_written(const Operations& operations, const Tensor& tensor) {
  return std::any_of(operations.begin(), operations.end(), [&](const Operation& operation) {
    return position_of(tensor, operation.outputs()).has_value();
  });
}

bool may_overwrite(const Operations& operations, const Tensor& output, const Tensor& input) {
  const auto is_transpose = [&](const Tensor& tensor) {
    const std::optional<Tensor>& source = state_of(tensor).transpose_of;
    return source && is_same(*source, input);
  };
  const auto is_pair = [&](const std::pair<Tensor, Tensor>& update) {
    return is_same(update.first, input) && is_same(update.second, output);
  };
  // Each element must be read only to make the output element in the same place.
  return std::all_of(operations.begin(), operations.end(), [&](const Operation& operation) {
    const std::vector<Tensor>& inputs = operation.inputs();
    if (std::any_of(inputs.begin(), inputs.end(), is_transpose)) return false;
    if (operation.kind() == OperationKind::pointwise || !position_of(input, inputs)) return true;
    const OperationState* const state = state_of(operation);
    return state != nullptr && std::any_of(state->updates.begin(), state->updates.end(), is_pair);
  });
}

std::optional<OperationKind> attention_kind(const Operations& operations) {
  std::size_t matmuls = 0;
  std::size_t reductions = 0;
  for (const Operation& operation : operations) {
    const std::optional<OperationKind> kind = operation.kind();
    if (kind == OperationKind::attention || kind == OperationKind::attention_backward) return kind;
    matmuls += kind == OperationKind::matmul ? 1 : 0;
    reductions += kind == OperationKind::reduce ? 1 : 0;
  }
  if (matmuls == 2 && reductions >= 2) return OperationKind::attention;
  if (matmuls == 5 && reductions >= 1) return OperationKind::attention_backward;
  return std::nullopt;
}

}  // namespace cudnnkit::detail
