// Takes the pointwise operations off a product that one of the next strategies must rewrite alone.

#include "rewrite/cuts.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::split_unfusable(const Situation& situation) {
  const Region& region = situation.region;
  if (!region.is_product() || is_unfused(region)) return {};
  const Node& head = region.head();
  const bool odd_rank = region.kind() == OperationKind::matmul && head.result().dims.size() != 3;
  const bool widens = lacks_type(situation.card, head) && !suits_f16_scaling(situation);
  if (!odd_rank && !widens && !repeats_product(head) && !is_huge(head)) return {};
  return {cut_fusion(region, 1, AtCut::round_if_allowed, situation.buffers)};
}

}  // namespace cudnnkit::detail
