#pragma once

#include <vector>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// cuDNN guesses a layout from all strides, even those of size-1 axes, which address nothing.
// This gives such axes the strides that they would have in the first of `orders` (axes from slowest
// to fastest) that fits the window best.
Dims tidy_strides(const TensorView& view, const std::vector<Dims>& orders);

}  // namespace cudnnkit::detail
