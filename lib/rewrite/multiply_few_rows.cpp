// A few rows by 16-bit weights in glue. That is bound by reading the weights, and the libraries'
// kernels, which are shaped for many rows, start slowly or take a second launch to add up their
// parts.

#include "ops/packed_matmul.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::multiply_few_rows(const Situation& situation) {
  if (!is_unfused(situation.region)) return {};
  const std::optional<Node> node =
      as_few_rows(situation.region.head(), situation.policy, situation.card);
  if (!node) return {};
  return {{"few rows", "one kernel streams the weights past them", {{{*node}}}}};
}

}  // namespace cudnnkit::detail
