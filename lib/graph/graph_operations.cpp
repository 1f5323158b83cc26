// The Graph calls that compute.
#include <algorithm>

#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"

namespace cudnnkit {
namespace {

using detail::Computation;
using detail::NodeDraft;

using detail::FeatureAxis;

constexpr FeatureAxis columns{-1, FeatureAxis::Source::operation};
constexpr FeatureAxis channels{1, FeatureAxis::Source::operation};

// The columns win over the channels.
FeatureAxis joined(const FeatureAxis& a, const FeatureAxis& b) {
  using Source = FeatureAxis::Source;
  const bool conflict =
      a.source != Source::assumed && b.source != Source::assumed && a.axis != b.axis;
  return {std::min(a.axis, b.axis), conflict ? Source::conflicting : std::max(a.source, b.source)};
}

// The parameters that are set and that the mode does not read.
std::vector<std::string> ignored_parameters(const Pointwise& op) {
  using Mode = PointwiseMode;
  const Pointwise plain = op.mode();
  std::vector<std::string> ignored;
  const auto check = [&](const char* name, auto getter, std::initializer_list<Mode> readers) {
    if (getter(op) == getter(plain) || std::count(readers.begin(), readers.end(), op.mode()) > 0)
      return;
    ignored.emplace_back(name);
  };
  const auto relus = {Mode::relu, Mode::relu_backward};
  check(
      "lower_clip", [](const Pointwise& p) { return p.lower_clip(); }, relus);
  check(
      "upper_clip", [](const Pointwise& p) { return p.upper_clip(); }, relus);
  check(
      "slope", [](const Pointwise& p) { return p.slope(); }, relus);
  check("alpha", [](const Pointwise& p) { return p.alpha(); }, {Mode::elu, Mode::elu_backward});
  check("beta", [](const Pointwise& p) { return p.beta(); },
        {Mode::softplus, Mode::softplus_backward, Mode::swish, Mode::swish_backward});
  check("axis", [](const Pointwise& p) { return p.axis(); }, {Mode::index});
  return ignored;
}

Value add_pointwise(Graph& graph, Pointwise op, std::initializer_list<Value> operands) {
  NodeDraft draft(graph, detail::name_of(op.mode()), operands);
  const std::vector<detail::Named> named = draft.all_named();
  detail::check_pointwise(op, named);
  if (op.mode() == PointwiseMode::index) {
    op.axis(static_cast<std::int64_t>(detail::resolve_axis("index", named[0], op.axis())));
  }
  const Dims dims = detail::broadcast_result(draft.operation(), named);
  for (std::size_t i = 0; i < named.size(); ++i) {
    draft.node().feature_axis = joined(draft.node().feature_axis, draft.operand(i).feature_axis);
  }
  if (const std::vector<std::string> ignored = ignored_parameters(op); !ignored.empty()) {
    const bool relu = op.mode() == PointwiseMode::relu || op.mode() == PointwiseMode::relu_backward;
    draft.graph().warnings.push_back(
        detail::cat(draft.operation(), " of ", named[0], " ignores the parameter ",
                    detail::join(ignored, " and "), ". ",
                    relu ? "For a leaky ReLU, set slope." : "Leave it out, or use another mode."));
  }
  return draft.commit(detail::pointwise_of(op), dims);
}

// The vector, reshaped to broadcast along one axis of x.
Value along_axis(Graph& graph, const char* operation, const Value& x, const Value& vector,
                 std::optional<std::int64_t> axis) {
  NodeDraft draft(graph, operation, {x, vector});
  const std::size_t rank = x.dims().size();
  const FeatureAxis usual = draft.operand(0).feature_axis;
  const std::size_t at =
      detail::resolve_axis(operation, draft.named(0), axis.value_or(rank == 1 ? 0 : usual.axis));
  Dims dims = detail::filled(rank, 1);
  dims[at] = x.dims()[at];
  if (vector.dims() != Dims{dims[at]} && vector.dims() != dims) {
    detail::invalid(operation, ": ", draft.named(0), " has ", dims[at], " elements along axis ", at,
                    ", so ", draft.named(1), " should have the sizes [", dims[at],
                    "]. For another axis, pass its number.");
  }
  const bool either_fits =
      rank > 2 && x.dims()[1] == x.dims()[rank - 1] && dims[at] > 1 && vector.dims().size() == 1;
  if (!axis && either_fits && usual.source != FeatureAxis::Source::operation) {
    draft.graph().warnings.push_back(detail::cat(
        operation, ": ", draft.named(1), " fits both axis 1 and the last axis of ", draft.named(0),
        ", and is applied along axis ", at, ". Pass the axis, to say which is meant."));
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
  draft.node().feature_axis = columns;
  return draft.commit(Computation{OperationKind::matmul},
                      detail::matmul_result(draft.named(0), draft.named(1)));
}

Value Graph::conv(const Value& x, const Value& w, const Conv& conv) {
  NodeDraft draft(*this, "conv", {x, w});
  draft.node().feature_axis = channels;
  const auto resolved = detail::resolve_conv("conv", draft.named(0), draft.named(1), conv);
  return draft.commit(Computation{OperationKind::conv, resolved.geometry}, resolved.y);
}

Value Graph::dgrad(const Value& dy, const Value& w, const Dims& x_dims, const Conv& conv) {
  NodeDraft draft(*this, "dgrad", {dy, w});
  draft.node().feature_axis = channels;
  const Conv geometry =
      detail::resolve_conv("dgrad", {"x", x_dims}, draft.named(1), draft.named(0), conv);
  return draft.commit(Computation{OperationKind::dgrad, geometry}, x_dims);
}

Value Graph::wgrad(const Value& x, const Value& dy, const Dims& w_dims, const Conv& conv) {
  NodeDraft draft(*this, "wgrad", {x, dy});
  draft.node().feature_axis = channels;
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
  draft.node().feature_axis = channels;
  const auto resolved = detail::resolve_pool("pool", draft.named(0), pool);
  Computation what{OperationKind::pool};
  what.pool = resolved.geometry;
  return draft.commit(what, resolved.y);
}

Value Graph::pool_backward(const Value& dy, const Value& x, const Pool& pool) {
  NodeDraft draft(*this, "pool_backward", {dy, x});
  draft.node().feature_axis = channels;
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
