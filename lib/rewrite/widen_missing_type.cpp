// A bf16 product in f32, on a card that has no bf16, unless it may be scaled to f16.

#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::widen_missing_type(const Situation& situation) {
  if (!is_unfused(situation.region) || !lacks_type(situation.card, situation.region.head()) ||
      suits_f16_scaling(situation))
    return {};
  Rewrite rewrite = in_f32(situation);
  rewrite.reason += ", since bf16 needs Ampere";
  return {rewrite};
}

}  // namespace cudnnkit::detail
