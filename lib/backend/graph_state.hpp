#pragma once

#include <cudnnkit/backend/operation_graph.hpp>
#include <cudnnkit/error.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/access.hpp"

namespace cudnnkit::detail {

using Operations = std::vector<backend::Operation>;

// An operation graph apart from any card.
struct GraphRecipe {
  Operations operations;  // Producers come before consumers.
  GraphOptions options;
};

struct OperationGraphState {
  backend::Target target;
  GraphRecipe recipe;
  std::vector<backend::Tensor> bound_tensors;
  // Set if the operations are valid, but cuDNN will not finalize a graph of them. It has no engine.
  std::optional<Error> refusal;
};

inline const OperationGraphState& state_of(const backend::OperationGraph& graph) {
  return *Access::state(graph);
}

backend::OperationGraph graph_for(const backend::Target& target, const GraphRecipe& recipe);

// With the operations whose results they read, and so on. Those that are added come first.
Operations with_producers(const Operations& operations);
// Throws invalid_problem if they have a cycle.
Operations producers_first(Operations waiting);

// Each tensor once, in the order of first use, with ragged offsets and the sources of transposes.
std::vector<backend::Tensor> tensors_in(const Operations& operations);
// Those of them that the user binds, by rising id.
std::vector<backend::Tensor> bound_tensors_in(const Operations& operations);
std::optional<std::size_t> position_of(const backend::Tensor& tensor,
                                       const std::vector<backend::Tensor>& tensors);

bool is_written(const Operations& operations, const backend::Tensor& tensor);
// Whether the output may be given the very memory of the input.
bool may_overwrite(const Operations& operations, const backend::Tensor& output,
                   const backend::Tensor& input);

// Attention or its backward pass, if the operations are one of those, as a pattern or as SDPA.
std::optional<OperationKind> attention_kind(const Operations& operations);

// Equal for recipes that cuDNN is told the same of, but for the ids of their tensors. It covers
// what was set through a Descriptor, and so may miss some of the user's own attributes.
std::string fingerprint_of(const GraphRecipe& recipe);
// Tells apart the descriptors that are the user's own, within this process. Empty if there are
// none.
std::string identity_of_raw_parts(const Operations& operations);

// Finalizes the cache with its first graph, or checks that a later one has the same operations.
void join_kernel_cache(const backend::KernelCache& cache, const backend::OperationGraph& graph);
// Plans that share a cache are finalized one at a time, inside this call.
void with_kernel_cache(const backend::KernelCache& cache,
                       const std::function<void(const backend::Descriptor&)>& work);

}  // namespace cudnnkit::detail
