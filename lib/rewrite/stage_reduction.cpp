// A long reduction with few results as two, to fill the card.

#include <algorithm>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "rewrite/strategy.hpp"

namespace cudnnkit::detail {
namespace {

// The same reduction, with each reduced axis joined to the next in memory where that is reduced
// too.
Node with_axes_joined(Node node) {
  TensorView& x = node.inputs[0];
  std::optional<std::int64_t> slower;
  for (const std::int64_t axis : memory_order(x.strides)) {
    if (x.dims[axis] == 1) continue;
    const bool is_reduced = node.result().dims[axis] == 1;
    if (is_reduced && slower && x.strides[*slower] == x.strides[axis] * x.dims[axis])
      x.dims[axis] *= std::exchange(x.dims[*slower], 1);
    slower = is_reduced ? std::optional(axis) : std::nullopt;
  }
  return node;
}

Rewrites propose(const Situation& situation) {
  const Region& region = situation.region;
  constexpr std::int64_t enough_results = 1024;
  constexpr std::int64_t long_run = 16384;
  constexpr std::int64_t least_run = 512;
  if (region.kind() != OperationKind::reduce || region.nodes.size() > 1) return {};
  const Node head = with_axes_joined(region.head());
  const TensorView& x = head.inputs[0];
  const std::int64_t results = element_count(head.result().dims);
  const std::int64_t run = element_count(x.dims) / results;
  if (results >= enough_results || run < long_run || x.dims.size() == Dims::max_rank) return {};

  // Cuts the slowest reduced axis that divides evenly; equal pieces keep a mean of means exact.
  for (const std::int64_t axis : memory_order(x.strides)) {
    if (head.result().dims[axis] != 1) continue;
    std::int64_t pieces = std::min({x.dims[axis], run / least_run, enough_results});
    while (x.dims[axis] % pieces != 0) --pieces;
    if (pieces < 4) continue;
    Dims cut = inserted(x.dims, axis, pieces);
    cut[axis + 1] /= pieces;
    const Dims partial = inserted(head.result().dims, axis, pieces);
    Node first = head;
    first.may_round_to.reset();
    first.inputs = {reshaped(x, cut).value()};
    first.result() =
        new_temporary(situation.buffers, situation.buffers[head.result().buffer].name + " parts",
                      compute_type(common_type(x.type, head.result().type)), partial,
                      strides_in_order(partial, memory_order(first.inputs[0].strides)));
    Node second = head;
    second.inputs = {first.result()};
    second.result() = reshaped(head.result(), inserted(head.result().dims, axis, 1)).value();
    return {
        Rewrite{"stage reduction", "too few results to fill the card", {{{first}}, {{second}}}}};
  }
  return {};
}

}  // namespace

constexpr Strategy strategy::stage_reduction{When::always, propose, {StrategyId::glue}};

}  // namespace cudnnkit::detail
