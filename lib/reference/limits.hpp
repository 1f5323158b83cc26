#pragma once

#include <vector>

#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

struct NodeLimit {
  // The relative error that the node's own arithmetic may add.
  double own = 0;
  // The loosest of those on the way to the node. For an output or update, with the stored type's.
  double result = 0;
};

// Indexed by NodeId.
std::vector<NodeLimit> limits_of(const GraphData& graph, Precision precision);

// Where an input, output or update lies; null for any other node.
const Placement* placement_of(const GraphData& graph, NodeId node);
// Whether the node is an output or an update.
bool stores(const Node& node);
// Whether the node does arithmetic.
bool computes(const Node& node);

}  // namespace cudnnkit::detail
