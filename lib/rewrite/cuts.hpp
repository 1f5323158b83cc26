#pragma once

#include "rewrite/strategy.hpp"

namespace cudnnkit::detail {

// What happens to a result that a cut sends through memory.
enum class AtCut { keep_type, round_if_allowed };

// The first `count` nodes of a region, then the rest.
Rewrite cut_fusion(const Region& region, std::size_t count, AtCut at_cut, Buffers& buffers);

// A thin matmul as a batch of shallower ones and their sum, for each count of pieces that fits.
Rewrites cut_depth(const Region& region, std::initializer_list<std::int64_t> counts,
                   Buffers& buffers);

}  // namespace cudnnkit::detail
