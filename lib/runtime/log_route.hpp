#pragma once

#include <cudnnkit/policy.hpp>

#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// Logs a route if CUDNNKIT_LOG asks for that, with a command that reproduces each step. `absent`
// is the card that the route was only planned for, or null.
void log_route(const Route& route, const GraphData& graph, const Policy& policy,
               const DeviceProfile* absent = nullptr);

}  // namespace cudnnkit::detail
