// A 16-bit product that writes 16 bits and then casts them to the f32 that the user stores, where
// the policy allows that rounding. Few tensor-core engines write f32.

#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::round_result(const Situation& situation) {
  const Region& region = situation.region;
  const std::optional<DataType> type = region.head().may_round_to;
  if (!is_unfused(region) || !type || type == region.result().type) return {};
  Staging staging(region, situation.buffers);
  staging.stage(2, *type, natural_layout(region.head()).strides(region.result().dims));
  return {staging.finish("round result", cat("the product is rounded to ", *type,
                                             ", then stored as ", region.result().type))};
}

}  // namespace cudnnkit::detail
