#include "ops/pad.hpp"

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {

namespace detail {

void Pad::lower(Lowering& lowering) const {
  const TensorView& x = lowering.node().inputs[0];
  const Dims& dims = lowering.node().result().dims;
  const TensorView result =
      lowering.place(0, strides_in_order(dims, memory_order(strides_like({x}, x.dims))));
  TensorView inner = result;
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    inner = sliced(inner, axis, before[axis], x.dims[axis]);
  if (dims != x.dims) lowering.emit(copy_node(new_literal(lowering.buffers(), value), result));
  lowering.emit(copy_node(x, inner));
}

}  // namespace detail

Value Graph::pad(const Value& x, const Dims& before, const Dims& after, double value) {
  detail::NodeDraft draft(*this, "pad", {x}, detail::Takes::convertible);
  Dims dims = x.dims();
  for (const Dims* counts : {&before, &after}) {
    if (counts->size() != dims.size())
      detail::invalid("pad: ", *counts, " must have one count for each of the ", dims.size(),
                      " axes of ", draft.named(0), ".");
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if ((*counts)[axis] < 0 || (*counts)[axis] > detail::max_elements)
        detail::invalid("pad: each count in ", *counts,
                        " must be from 0 to 2^48. To crop, use slice.");
      dims[axis] += (*counts)[axis];
    }
  }
  detail::check_size("pad", {"the result", dims});
  detail::Pad op;
  op.before = before;
  op.value = value;
  return draft.commit(op, detail::chosen_result(draft, dims, value));
}

}  // namespace cudnnkit
