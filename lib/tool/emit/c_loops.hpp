#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// What an emitted program gives every run-time scalar.
inline constexpr double emitted_scalar = 0.75;

// The position in the program's `buffers` of each input and output.
using BufferSlots = std::map<BufferId, std::size_t>;

// Throws no_route for a graph that has an operation with no loops here.
void require_loops(const GraphData& graph);
// One C function for each value that the results need, giving an element from its index.
std::string c_loops(const GraphData& graph, const BufferSlots& slots);
std::string loop_name(BufferId value);

}  // namespace cudnnkit::detail
