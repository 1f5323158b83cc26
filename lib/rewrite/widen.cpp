// A 16-bit product on f32 copies of its operands.

#include "core/types.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::widen(const Situation& situation) {
  const Node& head = situation.region.head();
  if (!is_unfused(situation.region) || !is_half(head.inputs[0].type)) return {};

  return {in_f32(situation)};
}

}  // namespace cudnnkit::detail
