// The Graph calls that compute.
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"

namespace cudnnkit {
namespace {

using detail::Computation;
using detail::NodeDraft;

Value add_pointwise(Graph& graph, Pointwise op, std::initializer_list<Value> operands) {
  NodeDraft draft(graph, detail::name_of(op.mode()), operands);
  const std::vector<detail::Named> named = draft.all_named();
  detail::check_pointwise(op, named);
  if (op.mode() == PointwiseMode::index) {
    op.axis(static_cast<std::int64_t>(detail::resolve_axis("index", named[0], op.axis())));
  }
  const Dims dims = detail::broadcast_result(draft.operation(), named);
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (draft.operand(i).feature_axis == -1) draft.node().feature_axis = -1;
  }
  return draft.commit(detail::pointwise_of(op), dims);
}

// The vector, reshaped to broadcast along one axis of x.
Value along_axis(Graph& graph, const char* operation, const Value& x, const Value& vector,
                 std::optional<std::int64_t> axis) {
  const NodeDraft draft(graph, operation, {x, vector});
  const std::size_t rank = x.dims().size();
  const std::size_t at = detail::resolve_axis(
      operation, draft.named(0), axis.value_or(rank == 1 ? 0 : draft.operand(0).feature_axis));
  Dims dims = detail::filled(rank, 1);
  dims[at] = x.dims()[at];
  if (vector.dims() != Dims{dims[at]} && vector.dims() != dims) {
    detail::invalid(operation, ": ", draft.named(0), " has ", dims[at], " elements along axis ", at,
                    ", so ", draft.named(1), " should have the sizes [", dims[at],
                    "]. For another axis, pass its number.");
  }
  return graph.reshape(vector, dims);
}

Value add_softmax(NodeDraft draft, detail::SoftmaxMode mode, std::int64_t axis) {
  const std::vector<detail::Named> named = draft.all_named();
  detail::check_result(draft.operation(), named.front(), named.back().dims,
                       detail::cat(named.back()));
  draft.node().feature_axis = draft.operand(0).feature_axis;
  return draft.commit(
      detail::SoftmaxNode{mode, detail::resolve_axis(draft.operation(), named[0], axis)},
      named[0].dims);
}

}  // namespace

Value Graph::matmul(const Value& a, const Value& b) {
  NodeDraft draft(*this, "matmul", {a, b});
  draft.node().feature_axis = -1;
  return draft.commit(Computation{OperationKind::matmul},
                      detail::matmul_result(draft.named(0), draft.named(1)));
}

Value Graph::conv(const Value& x, const Value& w, const Conv& conv) {
  NodeDraft draft(*this, "conv", {x, w});
  const auto resolved = detail::resolve_conv("conv", draft.named(0), draft.named(1), conv);
  return draft.commit(Computation{OperationKind::conv, resolved.geometry}, resolved.y);
}

Value Graph::dgrad(const Value& dy, const Value& w, const Dims& x_dims, const Conv& conv) {
  NodeDraft draft(*this, "dgrad", {dy, w});
  const Conv geometry =
      detail::resolve_conv("dgrad", {"x", x_dims}, draft.named(1), draft.named(0), conv);
  return draft.commit(Computation{OperationKind::dgrad, geometry}, x_dims);
}

Value Graph::wgrad(const Value& x, const Value& dy, const Dims& w_dims, const Conv& conv) {
  NodeDraft draft(*this, "wgrad", {x, dy});
  const Conv geometry =
      detail::resolve_conv("wgrad", draft.named(0), {"w", w_dims}, draft.named(1), conv);
  return draft.commit(Computation{OperationKind::wgrad, geometry}, w_dims);
}

Value Graph::pointwise(const Pointwise& op, const Value& a) {
  return add_pointwise(*this, op, {a});
}

Value Graph::pointwise(const Pointwise& op, const Value& a, const Value& b) {
  return add_pointwise(*this, op, {a, b});
}

Value Graph::pointwise(const Pointwise& op, const Value& a, const Value& b, const Value& c) {
  return add_pointwise(*this, op, {a, b, c});
}

Value Graph::bias(const Value& x, const Value& vector, std::optional<std::int64_t> axis) {
  return add(x, along_axis(*this, "bias", x, vector, axis));
}

Value Graph::scale(const Value& x, const Value& vector, std::optional<std::int64_t> axis) {
  return mul(x, along_axis(*this, "scale", x, vector, axis));
}

Value Graph::reduce(ReduceMode mode, const Value& x, const Dims& axes) {
  NodeDraft draft(*this, "reduce", {x});
  draft.node().feature_axis = draft.operand(0).feature_axis;
  return draft.commit(detail::reduce_of(mode), detail::reduce_result(mode, draft.named(0), axes));
}

Value Graph::pool(const Value& x, const Pool& pool) {
  NodeDraft draft(*this, "pool", {x});
  const auto resolved = detail::resolve_pool("pool", draft.named(0), pool);
  Computation what{OperationKind::pool};
  what.pool = resolved.geometry;
  return draft.commit(what, resolved.y);
}

Value Graph::pool_backward(const Value& dy, const Value& x, const Pool& pool) {
  NodeDraft draft(*this, "pool_backward", {dy, x});
  Computation what{OperationKind::pool_backward};
  what.pool = detail::resolve_pool("pool_backward", draft.named(1), draft.named(0), pool);
  return draft.commit(what, x.dims());
}

Value Graph::softmax(const Value& x, std::int64_t axis) {
  return add_softmax({*this, "softmax", {x}}, detail::SoftmaxMode::softmax, axis);
}

Value Graph::log_softmax(const Value& x, std::int64_t axis) {
  return add_softmax({*this, "log_softmax", {x}}, detail::SoftmaxMode::log_softmax, axis);
}

Value Graph::softmax_backward(const Value& dy, const Value& y, std::int64_t axis) {
  return add_softmax({*this, "softmax_backward", {dy, y}}, detail::SoftmaxMode::softmax_backward,
                     axis);
}

Value Graph::log_softmax_backward(const Value& dy, const Value& y, std::int64_t axis) {
  return add_softmax({*this, "log_softmax_backward", {dy, y}},
                     detail::SoftmaxMode::log_softmax_backward, axis);
}

}  // namespace cudnnkit
