#pragma once

#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/context.hpp>
#include <cudnnkit/policy.hpp>
#include <memory>
#include <vector>

#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// The route for a live card or a profile. Tunes only on a live card. Compiles no glue.
Route plan_route(const backend::Target& target, const GraphData& graph, const Policy& policy,
                 std::shared_ptr<Allocator> tuning_memory = nullptr);

// Every route that tuning would weigh, each differing from the first in one part of the graph.
std::vector<Route> every_route(const backend::Target& target, const GraphData& graph,
                               const Policy& policy);

}  // namespace cudnnkit::detail
