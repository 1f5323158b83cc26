#include "ops/softmax.hpp"

#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ops/parts.hpp"

namespace cudnnkit {
namespace detail {
namespace {

using Mode = PointwiseMode;

Value add_softmax(Graph& graph, SoftmaxMode mode, const std::vector<Value>& operands,
                  std::int64_t axis) {
  NodeDraft draft(graph, name_of(mode), operands);
  const std::vector<Named> named = draft.all_named();
  check_result(draft.operation(), named.front(), named.back().dims, cat(named.back()));
  const auto at = static_cast<std::int64_t>(resolve_axis(draft.operation(), named[0], axis));
  return draft.commit(Softmax(mode, at), detail::ResultSpec{named[0].dims});
}

}  // namespace

const std::vector<std::string>& names_of(SoftmaxMode) {
  static const auto& names =
      list_names("softmax log_softmax softmax_backward log_softmax_backward");
  return names;
}

void Softmax::lower(Lowering& lowering) const {
  const TensorView& result = lowering.node().result();
  const DataType type = compute_type(result.type);
  const TensorView first = lowering.materialized(lowering.node().inputs.front(), type);
  const TensorView y = lowering.node().inputs.back();
  Dims rows = result.dims;
  rows[axis] = 1;
  Parts parts(lowering, type);
  if (suits_one_kernel(first, rows)) parts.start_kernel({result.dims, rows});

  const auto sum = [&](const TensorView& x) { return parts.reduce(ReduceMode::sum, x, rows); };
  // x minus its maximum, so that its exponential cannot overflow.
  const auto shifted = [&] {
    return parts.apply(Mode::sub, {first, parts.reduce(ReduceMode::max, first, rows)});
  };
  const auto finish = [&](Mode last, const TensorViews& inputs) {
    parts.apply_into(last, inputs, lowering.place(0, strides_like(inputs, result.dims)));
  };
  switch (mode) {
    case SoftmaxMode::softmax: {
      const TensorView raised = parts.apply(Mode::exp, {shifted()});
      const TensorView total = sum(raised);
      if (!lowering.allows_glue()) return finish(Mode::div, {raised, total});
      // A division takes ten instructions. The sum is at least 1, so its reciprocal is safe.
      return finish(Mode::mul, {raised, parts.apply(Mode::reciprocal, {total})});
    }
    case SoftmaxMode::log_softmax: {
      const TensorView x = shifted();
      const TensorView raised = parts.apply(Mode::exp, {x});
      if (!lowering.allows_glue())
        return finish(Mode::sub,
                      {x, parts.apply(Mode::log, {broadcast(sum(raised), result.dims)})});
      // Where one term dominates, adding the others to its 1 would round them away. So the 1 is
      // kept out of the sum, and log(1 + rest) is taken as softplus(log(rest)).
      const TensorView ones = parts.apply(Mode::floor, {raised});
      const TensorView fractions = sum(parts.apply(Mode::sub, {raised, ones}));
      const TensorView rest =
          parts.apply(Mode::add, {fractions, parts.apply(Mode::sub, {sum(ones), parts.number(1)})});
      return finish(Mode::sub, {x, parts.apply(Mode::softplus, {parts.apply(Mode::log, {rest})})});
    }
    case SoftmaxMode::softmax_backward: {
      const TensorView total = sum(parts.apply(Mode::mul, {first, y}));
      return finish(Mode::mul, {y, parts.apply(Mode::sub, {first, total})});
    }
    case SoftmaxMode::log_softmax_backward: {
      const TensorView total = sum(first);
      return finish(Mode::sub,
                    {first, parts.apply(Mode::mul, {parts.apply(Mode::exp, {y}), total})});
    }
  }
}

}  // namespace detail

using detail::SoftmaxMode;

Value Graph::softmax(const Value& x, std::int64_t axis) {
  return detail::add_softmax(*this, SoftmaxMode::softmax, {x}, axis);
}

Value Graph::log_softmax(const Value& x, std::int64_t axis) {
  return detail::add_softmax(*this, SoftmaxMode::log_softmax, {x}, axis);
}

Value Graph::softmax_backward(const Value& dy, const Value& y, std::int64_t axis) {
  return detail::add_softmax(*this, SoftmaxMode::softmax_backward, {dy, y}, axis);
}

Value Graph::log_softmax_backward(const Value& dy, const Value& y, std::int64_t axis) {
  return detail::add_softmax(*this, SoftmaxMode::log_softmax_backward, {dy, y}, axis);
}

}  // namespace cudnnkit
