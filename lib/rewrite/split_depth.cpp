// A thin matmul cut along its depth. Only timing tells whether that pays.

#include "rewrite/cuts.hpp"

namespace cudnnkit::detail {
namespace {

Rewrites propose(const Situation& situation) {
  return cut_depth(situation.region, {16, 4}, situation.buffers);
}

}  // namespace

constexpr Strategy strategy::split_depth{
    When::tuning,
    propose,
    {StrategyId::engine, StrategyId::matmul_as_conv, StrategyId::change_layout}};

}  // namespace cudnnkit::detail
