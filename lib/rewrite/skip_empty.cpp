// No work for an empty result, and the neutral element for an empty reduction.

#include <limits>

#include "core/text.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduce.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::skip_empty(const Situation& situation) {
  const Node& head = situation.region.head();
  if (!has_empty_tensor(head)) return {};
  if (element_count(head.result().dims) == 0) {
    return {{"skip empty", "the result has no elements", {}, RewriteKind::relabelling}};
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto* const reduction = head.as<Reduction>();
  const ReduceMode mode = reduction != nullptr ? reduction->mode : ReduceMode::sum;
  const double neutral = mode == ReduceMode::min       ? infinity
                         : mode == ReduceMode::max     ? -infinity
                         : mode == ReduceMode::product ? 1
                                                       : 0;
  Region filled = situation.region;
  filled.nodes[0] = copy_node(new_literal(situation.buffers, neutral), head.result());
  return {{"skip empty",
           cat("a ", name_of(mode), " of no terms is ", neutral),
           {filled},
           RewriteKind::relabelling}};
}

}  // namespace cudnnkit::detail
