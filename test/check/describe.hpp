#pragma once

#include <string>

#include "graph/graph_data.hpp"

namespace cudnnkit::test {

// One line for each node, with everything needed to build it again.
std::string describe(const detail::GraphData& graph);

}  // namespace cudnnkit::test
