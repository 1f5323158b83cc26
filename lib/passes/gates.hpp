#pragma once

#include <vector>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// A gate multiplies the results of two matmuls, as in SwiGLU. Where the earlier one has an
// activation, that is best done with the gate, so that one pass over memory serves both.
// Both lists have an entry for each node.
struct Gates {
  std::vector<std::vector<std::size_t>> activations;  // The nodes that wait for this one, in order.
  std::vector<bool> is_postponed;
};

Gates gates_of(const Nodes& nodes);

}  // namespace cudnnkit::detail
