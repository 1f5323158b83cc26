// What fold_blend leaves, for a policy under which no second kernel can run.

#include "rewrite/blend.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  const std::optional<Rewrite> blend = as_blend(situation.region, situation.buffers);
  return blend && is_large_scaling(*blend) ? Rewrites{*blend} : Rewrites{};
}

}  // namespace

constexpr Strategy strategy::fold_large_scaling{
    When::if_nothing_else, propose, {StrategyId::engine}};

}  // namespace cudnnkit::detail
