#pragma once

#include <cudnnkit/report.hpp>
#include <functional>

#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// The change that would give a graph a route, found by planning it under looser policies.
// Empty if none is known.
std::optional<std::string> remedy_for(const GraphData& graph, const Policy& policy,
                                      const std::function<Report(const Policy&)>& plan);

}  // namespace cudnnkit::detail
