// A product alone, then its epilogue.

#include "rewrite/cuts.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::split_after_head(const Situation& situation) {
  if (!situation.region.is_product() || is_unfused(situation.region)) return {};
  return {cut_fusion(situation.region, 1, AtCut::round_if_allowed, situation.buffers)};
}

}  // namespace cudnnkit::detail
