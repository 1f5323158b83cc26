#pragma once

#include <cudnnkit/backend/operation_graph.hpp>
#include <cudnnkit/policy.hpp>
#include <string>
#include <vector>

namespace cudnnkit::detail {

// A C function `name(handle)` that makes the very calls that built `graph`, then runs it on an
// engine that `policy` allows. `pointers[id - 1]` is the C expression to bind to a tensor.
std::string c_step(const std::string& name, const backend::OperationGraph& graph,
                   const std::vector<std::string>& pointers, const Policy& policy);

}  // namespace cudnnkit::detail
