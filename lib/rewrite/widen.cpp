// A 16-bit product on f32 copies of its operands.

#include "core/types.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  const Node& head = situation.region.head();
  if (!is_unfused(situation.region) || !is_half(head.inputs[0].type)) return {};
  if (situation.widening == Widening::unless_large && is_large(head)) return {};
  return {in_f32(situation)};
}

}  // namespace

constexpr Strategy strategy::widen{When::if_nothing_else,
                                   propose,
                                   {StrategyId::engine, StrategyId::matmul_as_conv,
                                    StrategyId::pad_explicitly, StrategyId::change_layout}};

}  // namespace cudnnkit::detail
