// A convolution with as much of its epilogue as cuDNN has precompiled, then the rest.

#include <algorithm>

#include "rewrite/cuts.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::split_after_prefix(const Situation& situation) {
  constexpr std::size_t longest = 4;  // A convolution, a tensor added, a bias and an activation.
  const Region& region = situation.region;
  if (region.kind() != OperationKind::conv) return {};
  Rewrites rewrites;
  for (std::size_t count = std::min(region.nodes.size() - 1, longest); count > 2; --count) {
    rewrites.push_back(cut_fusion(region, count, AtCut::round_if_allowed, situation.buffers));
  }
  return rewrites;
}

}  // namespace cudnnkit::detail
