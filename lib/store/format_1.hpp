#pragma once

#include <optional>
#include <string>

#include "graph/graph_data.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit::detail {

// The graph's part of the key under which version 0.1 stored it. Empty if that version could not
// express the graph, or computed it wrongly.
std::optional<std::string> format_1_key_of(const GraphData& graph);

// Nothing if the bytes are not a payload of format version 1.
std::optional<StoredRoute> decode_format_1(const std::string& bytes);

}  // namespace cudnnkit::detail
