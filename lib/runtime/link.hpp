#pragma once

#include <cudnnkit/plan.hpp>

#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// Makes a runnable plan of a route that was planned for a live handle on the context's device.
Plan link_route(Context& context, const GraphData& graph, Route route);

const Route& route_of(const Plan& plan);

}  // namespace cudnnkit::detail
