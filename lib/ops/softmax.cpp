#include "ops/softmax.hpp"

#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"
#include "ops/reduce.hpp"

namespace cudnnkit {
namespace detail {
namespace {

using Mode = PointwiseMode;

// Emits the parts of a softmax, in f32 or f64.
class Parts {
 public:
  Parts(Lowering& lowering, std::int64_t axis)
      : lowering_(lowering),
        axis_(axis),
        dims_(lowering.node().result().dims),
        type_(compute_type(lowering.node().result().type)) {}

  TensorView apply(Mode mode, const TensorViews& inputs, const Dims& dims) {
    const TensorView result =
        lowering_.temporary(name_of(mode), type_, dims, strides_like(inputs, dims));
    lowering_.emit(pointwise_node(mode, inputs, result));
    return result;
  }
  TensorView apply(Mode mode, const TensorViews& inputs) { return apply(mode, inputs, dims_); }

  TensorView reduce(ReduceMode mode, const TensorView& x, DataType type) {
    Dims dims = x.dims;
    dims[axis_] = 1;
    const TensorView input = lowering_.materialized(x, type_);
    const TensorView result = lowering_.temporary(name_of(mode), type, dims, packed.strides(dims));
    lowering_.emit(reduce_node(mode, input, result));
    return result;
  }
  TensorView sum(const TensorView& x) { return reduce(ReduceMode::sum, x, type_); }
  // x minus its maximum, so that its exponential cannot overflow.
  TensorView shifted(const TensorView& x) {
    return apply(Mode::sub, {x, reduce(ReduceMode::max, x, type_)});
  }

  void finish(Mode mode, const TensorViews& inputs) {
    lowering_.emit(pointwise_node(mode, inputs, lowering_.place(0, strides_like(inputs, dims_))));
  }

 private:
  Lowering& lowering_;
  std::int64_t axis_;
  Dims dims_;
  DataType type_;
};

void lower_log_softmax(Parts& parts, const TensorView& x, const Policy& policy) {
  const TensorView shifted = parts.shifted(x);
  const TensorView raised = parts.apply(Mode::exp, {shifted});
  if (policy.forbids(Feature::glue) || policy.forbids(Feature::runtime_compilation)) {
    return parts.finish(Mode::sub, {shifted, parts.apply(Mode::log, {parts.sum(raised)})});
  }
  // Where one term dominates, the logarithm depends on bits of the sum that f32 does not have.
  // Only glue can work in f64.
  const TensorView total = parts.reduce(ReduceMode::sum, raised, f64);
  parts.finish(Mode::sub, {shifted, parts.apply(Mode::log, {total}, total.dims)});
}

Value add_softmax(Graph& graph, SoftmaxMode mode, const std::vector<Value>& operands,
                  std::int64_t axis) {
  NodeDraft draft(graph, name_of(mode), operands);
  const std::vector<Named> named = draft.all_named();
  check_result(draft.operation(), named.front(), named.back().dims, cat(named.back()));
  const auto at = static_cast<std::int64_t>(resolve_axis(draft.operation(), named[0], axis));
  return draft.commit(Softmax(mode, at), {named[0].dims, draft.operand(0).feature_axis});
}

}  // namespace

const std::vector<std::string>& names_of(SoftmaxMode) {
  static const auto& names =
      list_names("softmax log_softmax softmax_backward log_softmax_backward");
  return names;
}

void Softmax::lower(Lowering& lowering) const {
  Parts parts(lowering, axis);
  const TensorView first = lowering.node().inputs.front();
  const TensorView y = lowering.node().inputs.back();
  switch (mode) {
    case SoftmaxMode::softmax: {
      const TensorView raised = parts.apply(Mode::exp, {parts.shifted(first)});
      return parts.finish(Mode::div, {raised, parts.sum(raised)});
    }
    case SoftmaxMode::log_softmax:
      return lower_log_softmax(parts, first, lowering.policy());
    case SoftmaxMode::softmax_backward: {
      const TensorView total = parts.sum(parts.apply(Mode::mul, {first, y}));
      return parts.finish(Mode::mul, {y, parts.apply(Mode::sub, {first, total})});
    }
    case SoftmaxMode::log_softmax_backward: {
      const TensorView total = parts.sum(first);
      const TensorView share = parts.apply(Mode::mul, {parts.apply(Mode::exp, {y}), total});
      return parts.finish(Mode::sub, {first, share});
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
