#include "ops/transpose.hpp"

#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {

void Transpose::lower(Lowering& lowering) const {
  lowering.define(0, permuted(lowering.node().inputs[0], order));
}

}  // namespace detail

Value Graph::transpose(const Value& x) {
  const detail::NodeDraft draft(*this, "transpose", {x}, detail::Takes::convertible);
  const std::size_t rank = x.dims().size();
  if (rank < 2)
    detail::invalid("transpose: ", draft.named(0), " has rank ", rank, ", but needs 2 or more.");
  Dims order = detail::iota(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return transpose(x, order);
}

Value Graph::transpose(const Value& x, const Dims& order) {
  detail::NodeDraft draft(*this, "transpose", {x}, detail::Takes::convertible);
  Dims axes;
  Dims uses = detail::filled(x.dims().size(), 0);
  for (const std::int64_t given : order) {
    const std::size_t axis = detail::resolve_axis("transpose", draft.named(0), given);
    ++uses[axis];
    axes.push_back(static_cast<std::int64_t>(axis));
  }
  if (uses != detail::filled(uses.size(), 1)) {
    detail::invalid("transpose: the order ", order, " must name each of the ", uses.size(),
                    " axes of ", draft.named(0), " once.");
  }
  return draft.commit(detail::Transpose(axes),
                      detail::ResultSpec{detail::permuted(x.dims(), axes)});
}

}  // namespace cudnnkit
