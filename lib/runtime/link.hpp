#pragma once

#include <cudnnkit/plan.hpp>

#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// Makes a runnable plan of a route that was planned for a live handle on the context's device.
Plan link_route(Context& context, const GraphData& graph, Route route, const Policy& policy = {});

const Route& route_of(const Plan& plan);
// The route that a run takes if all constants are among these, or else are bound.
const Route& route_of(const Plan& plan, Context& context, const Constants& constants);

}  // namespace cudnnkit::detail
