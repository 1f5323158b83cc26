#pragma once

#include <cudnnkit/backend/operation_graph.hpp>
#include <optional>
#include <string>

#include "graph/task.hpp"

namespace cudnnkit::detail {

// Why the task must not be given to cuDNN as it is; empty if it may be. This keeps from cuDNN what
// it cannot express, and what it would accept with no promise of a right result.
std::optional<std::string> unfit_for_cudnn(const Task& task);

// The task through the builders, with the ids 1, 2, ... in the order of `tensors_of(task)`.
backend::OperationGraph cudnn_graph_of(const backend::Target& target, const Task& task,
                                       const Buffers& buffers);

// Whether a pointwise operation may have its operands swapped, to put the whole one first.
bool commutes(PointwiseMode mode);

}  // namespace cudnnkit::detail
