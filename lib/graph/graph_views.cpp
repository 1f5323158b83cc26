// The Graph calls that show a tensor another way.
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"

namespace cudnnkit {

using detail::invalid;
using detail::NodeDraft;

Value Graph::reshape(const Value& x, const Dims& dims) {
  NodeDraft draft(*this, "reshape", {x});
  detail::check_size("reshape", {draft.operand(0).name, dims});
  if (element_count(dims) != element_count(x.dims())) {
    invalid("reshape: ", draft.named(0), " has ", element_count(x.dims()), " elements but ", dims,
            " holds ", element_count(dims), ". They must be equal; to take a part, use slice.");
  }
  return draft.commit(detail::ReshapeNode{}, dims);
}

Value Graph::transpose(const Value& x) {
  const NodeDraft draft(*this, "transpose", {x});
  const std::size_t rank = x.dims().size();
  if (rank < 2)
    invalid("transpose: ", draft.named(0), " has rank ", rank, ", but needs 2 or more.");
  Dims order = detail::iota(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return transpose(x, order);
}

Value Graph::transpose(const Value& x, const Dims& order) {
  NodeDraft draft(*this, "transpose", {x});
  Dims axes;
  Dims uses = detail::filled(x.dims().size(), 0);
  for (const std::int64_t given : order) {
    const std::size_t axis = detail::resolve_axis("transpose", draft.named(0), given);
    ++uses[axis];
    axes.push_back(static_cast<std::int64_t>(axis));
  }
  if (uses != detail::filled(uses.size(), 1)) {
    invalid("transpose: the order ", order, " must name each of the ", uses.size(), " axes of ",
            draft.named(0), " once.");
  }
  return draft.commit(detail::TransposeNode{axes}, detail::permuted(x.dims(), axes));
}

Value Graph::slice(const Value& x, std::int64_t axis, std::int64_t begin, std::int64_t end,
                   std::int64_t step) {
  NodeDraft draft(*this, "slice", {x});
  const std::size_t at = detail::resolve_axis("slice", draft.named(0), axis);
  Dims dims = x.dims();
  if (begin < 0 || end < begin || end > dims[at] || step < 1) {
    invalid("slice: ", begin, " to ", end, " in steps of ", step, " does not fit axis ", at, " of ",
            draft.named(0), ". It needs 0 <= begin <= end <= ", dims[at],
            " and a step of 1 or more.");
  }
  dims[at] = begin == end ? 0 : (end - begin - 1) / step + 1;
  draft.node().feature_axis = draft.operand(0).feature_axis;
  // An unused step could overflow a stride.
  return draft.commit(detail::SliceNode{at, begin, dims[at] > 1 ? step : 1}, dims);
}

}  // namespace cudnnkit
