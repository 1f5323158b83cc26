#include "core/numbers.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

MaybeRewrite split_depth(const Task& task, std::int64_t pieces, Buffers& buffers) {
  // Below this many outputs, tiles of the result alone leave most of a card idle.
  constexpr std::int64_t few_outputs = 1 << 18;
  constexpr std::int64_t least_depth = 128;
  if (!is_bare(task) || task.kind() != OperationKind::matmul) return std::nullopt;
  const Op& head = task.head();
  const Dims& dims = head.output.dims;
  if (dims[0] != 1 || element_count(dims) > few_outputs) return std::nullopt;

  const std::int64_t depth = head.inputs[0].dims[2];
  if (depth % pieces != 0 || depth / pieces < least_depth) return std::nullopt;

  // Cutting one axis in two is always possible.
  const Ref a = reshaped(head.inputs[0], {dims[1], pieces, depth / pieces}).value();
  const Ref b = reshaped(head.inputs[1], {pieces, depth / pieces, dims[2]}).value();
  const Dims stacked{pieces, dims[1], dims[2]};
  Op products = head;
  products.inputs = {permuted(a, {1, 0, 2}), b};
  products.output = new_temporary(buffers, buffers[head.output.buffer].name + " parts",
                                  compute_type(head.output.type), stacked, packed.strides(stacked));
  const Op sum{reduce_of(ReduceMode::sum), {products.output}, head.output};
  return Rewrite{
      "split depth", cat(pieces, " shallower products, then their sum"), {{{products}}, {{sum}}}};
}

}  // namespace cudnnkit::detail
