#pragma once

#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

// What happens to a result that a cut sends through memory.
enum class AtCut { keep_type, round_if_allowed };

// The first `count` nodes of a region, then the rest.
Rewrite cut_fusion(const Region& region, std::size_t count, AtCut at_cut, Buffers& buffers);

}  // namespace cudnnkit::detail
