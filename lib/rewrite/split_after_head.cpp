// A product alone, then its epilogue.

#include "rewrite/cuts.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  if (!situation.region.is_product() || is_unfused(situation.region)) return {};
  return {cut_fusion(situation.region, 1, AtCut::round_if_allowed, situation.buffers)};
}

}  // namespace

constexpr Strategy strategy::split_after_head{When::always, propose, StrategySet::all()};

}  // namespace cudnnkit::detail
