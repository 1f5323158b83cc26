#include "ops/concat.hpp"

#include <algorithm>

#include "core/strides.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {

namespace detail {

TensorView Concat::part_of(const TensorView& result, const Node& node, std::size_t i) const {
  std::int64_t begin = 0;
  for (std::size_t earlier = 0; earlier < i; ++earlier) begin += node.inputs[earlier].dims[axis];
  return sliced(result, axis, begin, node.inputs[i].dims[axis]);
}

void Concat::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  const auto largest = std::max_element(
      node.inputs.begin(), node.inputs.end(),
      [&](const TensorView& a, const TensorView& b) { return a.dims[axis] < b.dims[axis]; });
  const TensorView result = lowering.place(
      0,
      strides_in_order(node.result().dims, memory_order(strides_like({*largest}, largest->dims))));
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const TensorView& input = node.inputs[i];
    const TensorView part = part_of(result, node, i);
    if (!same_view(input, part) && element_count(part.dims) > 0)
      lowering.emit(copy_node(input, part));
  }
}

}  // namespace detail

Value Graph::concat(const std::vector<Value>& parts, std::int64_t axis) {
  detail::NodeDraft draft(*this, "concat", parts, detail::Takes::convertible);
  const Dims dims = detail::concat_result(draft.all_named(), axis);
  detail::Concat op;
  op.axis = static_cast<std::int64_t>(detail::resolve_axis("concat", draft.named(0), axis));
  return draft.commit(op, detail::chosen_result(draft, dims));
}

}  // namespace cudnnkit
