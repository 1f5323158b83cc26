#pragma once

#include <string>

#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// One line for each node, with everything needed to build it again.
std::string describe(const GraphData& graph);

}  // namespace cudnnkit::detail
