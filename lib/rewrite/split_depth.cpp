// A thin matmul cut along its depth. Only timing tells whether that pays.

#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/reduce.hpp"
#include "rewrite/rewrite.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::split_depth(const Situation& situation) {
  const Region& region = situation.region;
  Buffers& buffers = situation.buffers;
  // Below this many outputs, tiles of the result alone leave most of a card idle.
  constexpr std::int64_t few_outputs = 1 << 18;
  constexpr std::int64_t least_depth = 128;
  if (!is_unfused(region) || region.kind() != OperationKind::matmul) return {};
  const Node& head = region.head();
  const Dims& dims = head.result().dims;
  if (dims[0] != 1 || element_count(dims) > few_outputs) return {};
  const std::int64_t depth = head.inputs[0].dims[2];

  Rewrites rewrites;
  for (const std::int64_t pieces : {16, 4}) {
    if (depth % pieces != 0 || depth / pieces < least_depth) continue;
    // Cutting one axis in two is always possible.
    const TensorView a = reshaped(head.inputs[0], {dims[1], pieces, depth / pieces}).value();
    const TensorView b = reshaped(head.inputs[1], {pieces, depth / pieces, dims[2]}).value();
    const Dims stacked{pieces, dims[1], dims[2]};
    Node products = head;
    products.may_round_to.reset();
    products.inputs = {permuted(a, {1, 0, 2}), b};
    products.result() =
        new_temporary(buffers, buffers[head.result().buffer].name + " parts",
                      compute_type(head.result().type), stacked, packed.strides(stacked));
    const Node sum = reduce_node(ReduceMode::sum, products.result(), head.result());
    rewrites.push_back({"split depth",
                        cat(pieces, " shallower products, then their sum"),
                        {{{products}}, {{sum}}}});
  }
  return rewrites;
}

}  // namespace cudnnkit::detail
