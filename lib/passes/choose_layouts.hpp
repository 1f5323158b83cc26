#pragma once

#include <vector>

#include "passes/passes.hpp"

namespace cudnnkit::detail {

// By buffer, the layout in which a result should be made; empty where its operands are to decide.
//
// Tensors that pointwise operations and poolings connect share a layout. A convolution gets the one
// that it prefers if it shares such a tensor with another, since one copy then serves several
// layers. A lone convolution is left to the search, which copies only if cuDNN needs it.
std::vector<std::optional<Layout>> choose_layouts(const Ir& ir, ComputeCapability card);

}  // namespace cudnnkit::detail
