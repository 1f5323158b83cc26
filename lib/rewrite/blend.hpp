#pragma once

#include "rewrite/strategy.hpp"

namespace cudnnkit::detail {

// The region as one convolution with an alpha and a beta, if it only scales the convolution and
// adds it to the old output.
std::optional<Rewrite> as_blend(const Region& region, const Buffers& buffers);

// Whether such a convolution is large and has a beta of 0. Only the catch-all engine is trusted
// with that, and it is slower than a second kernel.
bool is_large_scaling(const Rewrite& blend);

}  // namespace cudnnkit::detail
