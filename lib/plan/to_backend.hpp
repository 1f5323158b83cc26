#pragma once

#include <cudnnkit/backend/operation_graph.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Why the region must not be given to cuDNN as it is; empty if it may be. This keeps from cuDNN
// what it cannot express, and what it would accept with no promise of a right result.
Refusal unfit_for_cudnn(const Region& region);

// The region through the builders, with the ids 1, 2, ... in the order of `tensors_of(region)`.
backend::OperationGraph cudnn_graph_of(const backend::Target& target, const Region& region,
                                       const Buffers& buffers);

}  // namespace cudnnkit::detail
