// A long reduction with few results as two, to fill the card.

#include <algorithm>

#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduce.hpp"
#include "rewrite/rewrite.hpp"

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

// Equal pieces along an axis. What they leave over is one piece more.
struct Cut {
  std::int64_t axis;
  std::int64_t pieces;
};

Rewrite staged(const Node& head, const Cut& cut, Buffers& buffers) {
  const auto [axis, pieces] = cut;
  const TensorView& x = head.inputs[0];
  const std::int64_t length = x.dims[axis] / pieces;
  const std::int64_t left_over = x.dims[axis] % pieces;
  const auto pieces_of = [&, axis = axis](std::int64_t begin, std::int64_t count,
                                          std::int64_t each) {
    Dims dims = inserted(x.dims, axis, count);
    dims[axis + 1] = each;
    return reshaped(sliced(x, axis, begin, count * each), dims).value();
  };
  Node first = head;
  first.may_round_to.reset();
  // A mean of means needs equal pieces.
  const bool divides_last = left_over > 0 && head.get<Reduction>().mode == ReduceMode::mean;
  if (divides_last) first.edit<Reduction>().mode = ReduceMode::sum;
  first.inputs = {pieces_of(0, pieces, length)};
  const Dims dims = inserted(head.result().dims, axis, pieces + (left_over > 0 ? 1 : 0));
  const std::string name = buffers[head.result().buffer].name;
  const TensorView parts =
      new_temporary(buffers, name + " parts", arithmetic_of(head), dims,
                    strides_in_order(dims, memory_order(first.inputs[0].strides)));
  first.result() = sliced(parts, axis, 0, pieces);
  Rewrite rewrite{"stage reduction", "too few results to fill the card", {{{first}}}};
  if (left_over > 0) {
    Node last = first;
    last.inputs = {pieces_of(pieces * length, 1, left_over)};
    last.result() = sliced(parts, axis, pieces, 1);
    rewrite.regions.push_back(last.inputs[0].dims == last.result().dims
                                  ? copy_region(last.inputs[0], last.result())
                                  : Region{{last}});
  }
  Node second = head;
  second.op = first.op;
  second.inputs = {parts};
  const TensorView result = second.result() =
      reshaped(head.result(), inserted(head.result().dims, axis, 1)).value();
  Region& total = rewrite.regions.emplace_back(Region{{second}});
  if (divides_last) {
    const TensorView sum = total.nodes[0].result() =
        new_temporary(buffers, name + " sum", parts.type, result.dims, packed.strides(result.dims));
    const std::int64_t terms = element_count(x.dims) / element_count(result.dims);
    total.nodes.push_back(pointwise_node(
        PointwiseMode::div, {sum, new_literal(buffers, static_cast<double>(terms))}, result));
    total.forwarded = {sum.buffer};
  }
  return rewrite;
}

}  // namespace

Rewrites rewrite::stage_reduction(const Situation& situation) {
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

  // The slowest reduced axis that divides evenly is cut, or else the longest.
  std::optional<Cut> uneven;
  for (const std::int64_t axis : memory_order(x.strides)) {
    if (head.result().dims[axis] != 1) continue;
    const std::int64_t most = std::min({x.dims[axis], run / least_run, enough_results});
    std::int64_t pieces = most;
    while (x.dims[axis] % pieces != 0) --pieces;
    if (pieces >= 4 && 8 * pieces >= most) return {staged(head, {axis, pieces}, situation.buffers)};
    if (most >= 4 && (!uneven || most > uneven->pieces)) uneven = Cut{axis, most};
  }
  return uneven ? Rewrites{staged(head, *uneven, situation.buffers)} : Rewrites{};
}

}  // namespace cudnnkit::detail
