#pragma once

#include "ir/tensor_view.hpp"

namespace cudnnkit::detail {

// Whether f16 holds the weights or the bias that a scale was folded into: nothing overflows, and no
// channel of the weights is so small that it loses its bits. `buffer` is a copy in host memory of
// the buffer that `view` shows.
bool fits_f16(const Fold& fold, const TensorView& view, const char* buffer);

}  // namespace cudnnkit::detail
