#pragma once

#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/graph.hpp>
#include <optional>
#include <string>

#include "ir/tensor_view.hpp"

// Tensors of the builders as the inputs and outputs of a Graph. Each has the form of its memory.
namespace cudnnkit::detail {

// Such tensors may share a name, or have none.
std::string free_name(const Graph& graph, const backend::Tensor& tensor);
Storage storage_of(const backend::Tensor& tensor);

// Adds an input, a constant or a scalar, which a run may bind by the tensor.
Value declare(Graph& graph, const backend::Tensor& tensor, Role role);
std::optional<Value> declared_for(const Graph& graph, const backend::Tensor& tensor);

}  // namespace cudnnkit::detail
