#include "ops/slice.hpp"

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

}  // namespace cudnnkit
