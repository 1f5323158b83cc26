#include "ops/slice.hpp"

#include <algorithm>
#include <utility>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {
namespace detail {

void Slice::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  lowering.define(0, sliced(node.inputs[0], axis, begin, node.result().dims[axis], step));
}

}  // namespace detail

Value Graph::slice(const Value& x, std::int64_t axis, std::int64_t begin, std::int64_t end,
                   std::int64_t step) {
  detail::NodeDraft draft(*this, "slice", {x}, detail::Takes::convertible);
  const std::size_t at = detail::resolve_axis("slice", draft.named(0), axis);
  Dims dims = x.dims();
  const auto from_end = [&](std::int64_t bound) {
    return bound < 0 && bound >= -dims[at] ? bound + dims[at] : bound;
  };
  begin = from_end(begin);
  if (step > 0 || end != -1) end = from_end(end);
  if (step < 0) {
    if (end < -1 || begin < end || begin >= dims[at]) {
      detail::invalid("slice: ", begin, " down to ", end, " does not fit axis ", at, " of ",
                      draft.named(0), ". A negative step needs -1 <= end <= begin < ", dims[at],
                      ".");
    }
    detail::check_room(draft.graph(), "slice", detail::counting_values + 2);
    const std::int64_t count = begin == end ? 0 : 1 - (begin - end - 1) / step;
    return gather(x, detail::counting(*this, literal(begin), count > 1 ? step : -1, count), axis);
  }
  if (begin < 0 || end < begin || end > dims[at] || step < 1) {
    detail::invalid("slice: ", begin, " to ", end, " in steps of ", step, " does not fit axis ", at,
                    " of ", draft.named(0), ". It needs 0 <= begin <= end <= ", dims[at],
                    ", and a step that is not 0.");
  }
  dims[at] = begin == end ? 0 : (end - begin - 1) / step + 1;
  detail::Slice op;
  op.axis = static_cast<std::int64_t>(at);
  op.begin = begin;
  // An unused step could overflow a stride.
  op.step = dims[at] > 1 ? step : 1;
  return draft.commit(op, detail::ResultSpec{dims});
}

std::vector<Value> Graph::split(const Value& x, std::int64_t axis,
                                const std::vector<std::int64_t>& sizes) {
  detail::NodeDraft draft(*this, "split", {x}, detail::Takes::convertible);
  const std::size_t at = detail::resolve_axis("split", draft.named(0), axis);
  const auto open = std::count(sizes.begin(), sizes.end(), -1);
  std::int64_t left = x.dims()[at];
  for (const std::int64_t size : sizes) {
    if (size != -1) left = size < 0 || size > left ? -1 : left - size;
  }
  if (open > 1 || left < 0 || (open == 0 && left > 0)) {
    detail::invalid("split: the sizes must add up to the ", x.dims()[at], " elements along axis ",
                    at, " of ", draft.named(0),
                    ". One of them may be -1, for what the others leave.");
  }
  detail::check_room(draft.graph(), "split", sizes.size());
  std::vector<Value> parts;
  std::int64_t end = 0;
  for (const std::int64_t size : sizes) {
    const std::int64_t begin = std::exchange(end, end + (size == -1 ? left : size));
    parts.push_back(slice(x, axis, begin, end));
  }
  return parts;
}

Value Graph::expand(const Value& x, const Dims& sizes) {
  detail::NodeDraft draft(*this, "expand", {x}, detail::Takes::convertible);
  Dims dims = x.dims();
  while (dims.size() < sizes.size()) dims = detail::inserted(dims, 0, 1);
  Dims wanted = sizes;
  bool fits = dims.size() == sizes.size();
  for (std::size_t axis = 0; fits && axis < dims.size(); ++axis) {
    if (wanted[axis] == -1) wanted[axis] = dims[axis];
    fits = dims[axis] == 1 || dims[axis] == wanted[axis];
  }
  if (!fits) {
    detail::invalid("expand: ", draft.named(0), " does not broadcast to ", sizes,
                    ". Sizes are matched from the last axis, and only a 1 can grow.");
  }
  detail::check_size("expand", {draft.named(0).name, wanted});
  detail::check_room(draft.graph(), "expand", dims.size() + 1);
  Value result = reshape(x, dims);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (std::exchange(dims[axis], wanted[axis]) == wanted[axis]) continue;
    detail::Slice op;
    op.axis = static_cast<std::int64_t>(axis);
    op.step = 0;
    result = detail::NodeDraft(*this, "expand", {result}, detail::Takes::convertible)
                 .commit(op, detail::ResultSpec{dims});
  }
  return result;
}

}  // namespace cudnnkit
