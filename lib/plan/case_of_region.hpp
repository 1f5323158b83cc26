#pragma once

#include <string>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// The case line that states a cuDNN step, with its types, strides and alignments. Empty if the
// grammar has no words for it.
std::string case_line_of(const Region& region);

}  // namespace cudnnkit::detail
