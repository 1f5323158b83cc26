#pragma once

#include <string>

#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// A Graphviz drawing of the graph beside the steps that run it.
std::string dot_of(const std::string& title, const GraphData& graph, const Route& route);

}  // namespace cudnnkit::detail
