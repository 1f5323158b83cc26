#include "ops/arg_extreme.hpp"

#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ops/parts.hpp"

namespace cudnnkit {

namespace detail {

namespace {

Value add_arg_extreme(Graph& graph, ReduceMode mode, const Value& x, std::int64_t axis) {
  NodeDraft draft(graph, "arg" + name_of(mode), {x}, Takes::convertible);
  ArgExtreme op;
  op.mode = mode;
  op.axis = static_cast<std::int64_t>(resolve_axis(draft.operation(), draft.named(0), axis));
  Dims dims = x.dims();
  if (std::exchange(dims[op.axis], 1) == 0)
    invalid(draft.operation(), ": ", draft.named(0), " has no element along axis ", op.axis,
            " to choose.");
  return draft.commit(op, {dims, DataType::int64, static_cast<double>(x.dims()[op.axis])});
}

}  // namespace

void ArgExtreme::lower(Lowering& lowering) const {
  using Mode = PointwiseMode;
  const TensorView& given = lowering.node().inputs[0];
  const Dims& rows = lowering.node().result().dims;
  const std::int64_t length = given.dims[axis];
  // The arithmetic must hold every position exactly.
  const DataType type = is_wide_integer(given.type) ? DataType::int64
                        : length > 1 << 24          ? f64
                                                    : compute_type(given.type);
  const TensorView x = lowering.materialized(given, type);
  Parts parts(lowering, type);
  if (suits_one_kernel(x, rows)) parts.start_kernel({x.dims, rows});
  const TensorView is_extreme = parts.apply(Mode::equal, {x, parts.reduce(mode, x, rows)});
  const TensorView counts =
      parts.apply(Mode::logical_or, {is_extreme, parts.apply(Mode::not_equal, {x, x})});
  const TensorView positions = parts.apply(
      Mode::select,
      {parts.position(x.dims, axis), parts.number(static_cast<double>(length)), counts});
  const TensorView first = parts.reduce(ReduceMode::min, positions, rows);
  parts.copy(first, lowering.place(0, packed.strides(rows)));
}

}  // namespace detail

Value Graph::argmax(const Value& x, std::int64_t axis) {
  return detail::add_arg_extreme(*this, ReduceMode::max, x, axis);
}

Value Graph::argmin(const Value& x, std::int64_t axis) {
  return detail::add_arg_extreme(*this, ReduceMode::min, x, axis);
}

}  // namespace cudnnkit
