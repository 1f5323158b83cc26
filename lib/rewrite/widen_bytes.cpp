#include "core/text.hpp"
#include "core/types.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

namespace {

// An int8 or FP8 product on f16 copies of its operands, which are exact.

}  // namespace

Rewrites rewrite::widen_bytes(const Situation& situation) {
  const Node& head = situation.region.head();
  if (!is_unfused(situation.region) || !is_byte(head.inputs[0].type)) return {};
  Staging staging(situation.region, situation.buffers);
  for (std::size_t i = 0; i < 2; ++i)
    staging.stage(i, f16, natural_layout(head).strides(staging.distinct(i).dims));
  return {
      staging.finish("widen bytes", cat("f16 copies of the ", head.inputs[0].type, " operands"))};
}

}  // namespace cudnnkit::detail
