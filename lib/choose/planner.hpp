#pragma once

#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/policy.hpp>
#include <vector>

#include "choose/engine_finder.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

class Race;

// Whether a report of no route says which change would give one. Finding that takes more searches.
enum class Remedy { wanted, unwanted };

// The route for a live card or a profile. With no race, it takes the first rows, and
// compiles no glue.
Route plan_route(const backend::Target& target, const GraphData& graph, const Policy& policy,
                 Race* race = nullptr, const FailuresByRegion& failures = {},
                 Remedy remedy = Remedy::wanted);

// Every route that a race could choose, each differing from the first in one part of the graph.
std::vector<Route> every_route(const backend::Target& target, const GraphData& graph,
                               const Policy& policy);

}  // namespace cudnnkit::detail
