#pragma once

#include <vector>

#include "graph/graph_data.hpp"
#include "reference/operand.hpp"

namespace cudnnkit::detail {

// The results along the softmax's axis, on the line through `index`.
std::vector<Estimate> softmax_line(const SoftmaxNode& softmax, const Operands& operands,
                                   const Dims& index, double tolerance);

}  // namespace cudnnkit::detail
