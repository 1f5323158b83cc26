#pragma once

#include <vector>

#include "passes/dataflow.hpp"

namespace cudnnkit::detail {

// The most elementwise nodes before a kernel of rows that join it. A long row is read several
// times, and these are then repeated.
inline constexpr std::size_t max_prologue_nodes = 4;

// The region that an elementwise node tries first.
enum class Joining {
  producer,
  latest,      // The latest of its sizes.
  no_product,  // Any but that of a product.
};

struct Placement {
  std::size_t node;
  Joining joining;
};

// The order in which `fuse` takes the nodes. Two kinds of pointwise work are kept from the matmul
// that they follow, since another kernel passes over the same memory anyway: an activation that a
// gate then multiplies, as in SwiGLU, and a residual that is then normalized.
std::vector<Placement> placements_of(const Nodes& nodes, const Dataflow& flow);

}  // namespace cudnnkit::detail
