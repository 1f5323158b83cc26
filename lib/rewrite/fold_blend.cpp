// Scaling, and adding to the old output, as a convolution's own alpha and beta.

#include "rewrite/blend.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  const std::optional<Rewrite> blend = as_blend(situation.region, situation.buffers);
  return blend && !is_large_scaling(*blend) ? Rewrites{*blend} : Rewrites{};
}

}  // namespace

constexpr Strategy strategy::fold_blend{When::always, propose, {StrategyId::engine}};

}  // namespace cudnnkit::detail
