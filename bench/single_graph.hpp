#pragma once

#include <cudnnkit/backend.hpp>

#include "problem.hpp"

namespace cudnnkit::bench {

// The whole problem as one operation graph. A tensor's id is its position plus 1.
backend::OperationGraph single_graph(const backend::Target& target, const Problem& problem);

// In cuDNN's own order, the first config that keeps the policy's accuracy and becomes a plan.
// Throws no_route if none does.
backend::ExecutionPlan first_listed_plan(const backend::OperationGraph& graph,
                                         const Policy& policy);

}  // namespace cudnnkit::bench
