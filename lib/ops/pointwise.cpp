#include "ops/pointwise.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {
namespace {

using Mode = PointwiseMode;

bool is_one_of(Mode mode, std::initializer_list<Mode> modes) {
  return std::count(modes.begin(), modes.end(), mode) > 0;
}

struct Parameter {
  const char* name;
  double value;
  bool is_set;
  bool is_read;  // By this mode.
};

// In the order in which the functions of modes.cu take them.
std::vector<Parameter> parameters_of(const Pointwise& function) {
  const Pointwise plain = function.mode();
  const auto parameter = [&](const char* name, double (Pointwise::*get)() const,
                             std::initializer_list<Mode> readers) {
    const double value = (function.*get)();
    return Parameter{name, value, value != (plain.*get)(), is_one_of(function.mode(), readers)};
  };
  const auto relus = {Mode::relu, Mode::relu_backward};
  return {parameter("lower_clip", &Pointwise::lower_clip, relus),
          parameter("upper_clip", &Pointwise::upper_clip, relus),
          parameter("slope", &Pointwise::slope, relus),
          parameter("alpha", &Pointwise::alpha, {Mode::elu, Mode::elu_backward}),
          parameter("beta", &Pointwise::beta,
                    {Mode::softplus, Mode::softplus_backward, Mode::swish, Mode::swish_backward})};
}

bool has_defaults(const Pointwise& function) {
  const std::vector<Parameter> all = parameters_of(function);
  return std::none_of(all.begin(), all.end(), [](const Parameter& each) { return each.is_set; });
}

// The modes whose cuDNN kernels agree with glue over the whole range of inputs.
bool is_fusable(Mode mode) {
  return is_one_of(
      mode,
      {Mode::identity, Mode::abs,  Mode::neg,          Mode::exp,  Mode::log,       Mode::sqrt,
       Mode::rsqrt,    Mode::relu, Mode::sigmoid,      Mode::tanh, Mode::gelu,      Mode::elu,
       Mode::swish,    Mode::add,  Mode::sub,          Mode::mul,  Mode::gelu_tanh, Mode::div,
       Mode::min,      Mode::max,  Mode::relu_backward});
}

bool commutes(Mode mode) { return is_one_of(mode, {Mode::add, Mode::mul, Mode::min, Mode::max}); }

std::int64_t cost_of(Mode mode) {
  if (is_one_of(mode, {Mode::cos, Mode::sin, Mode::tan, Mode::mod, Mode::pow})) return 32;
  const bool one_instruction =
      (mode >= Mode::equal && mode <= Mode::logical_or) ||
      is_one_of(mode, {Mode::identity, Mode::abs, Mode::ceil, Mode::floor, Mode::neg,
                       Mode::logical_not, Mode::relu, Mode::add, Mode::add_square, Mode::sub,
                       Mode::mul, Mode::min, Mode::max, Mode::relu_backward, Mode::select});
  return one_instruction ? 1 : 8;
}

// The columns win over the channels.
FeatureAxis joined(const FeatureAxis& a, const FeatureAxis& b) {
  using Source = FeatureAxis::Source;
  const bool conflict =
      a.source != Source::assumed && b.source != Source::assumed && a.axis != b.axis;
  return {std::min(a.axis, b.axis), conflict ? Source::conflicting : std::max(a.source, b.source)};
}

void warn_of_ignored_parameters(NodeDraft& draft, const Pointwise& function) {
  std::vector<std::string> ignored;
  for (const Parameter& parameter : parameters_of(function)) {
    if (parameter.is_set && !parameter.is_read) ignored.emplace_back(parameter.name);
  }
  if (function.axis() != 0 && function.mode() != Mode::index) ignored.emplace_back("axis");
  if (ignored.empty()) return;
  const bool relu = is_one_of(function.mode(), {Mode::relu, Mode::relu_backward});
  draft.graph().warnings.push_back(cat(
      draft.operation(), " of ", draft.named(0), " ignores the parameter ", join(ignored, " and "),
      ". ", relu ? "For a leaky ReLU, set slope." : "Leave it out, or use another mode."));
}

Value add_pointwise(Graph& graph, Pointwise function, const std::vector<Value>& operands) {
  NodeDraft draft(graph, name_of(function.mode()), operands, Takes::convertible);
  const std::vector<Named> named = draft.all_named();
  check_pointwise(function, named);
  if (function.mode() == Mode::index) {
    function.axis(static_cast<std::int64_t>(resolve_axis("index", named[0], function.axis())));
  }
  ResultSpec result{broadcast_result(draft.operation(), named)};
  for (std::size_t i = 0; i < named.size(); ++i) {
    result.feature_axis = joined(result.feature_axis, draft.operand(i).feature_axis);
  }
  warn_of_ignored_parameters(draft, function);
  return draft.commit(Elementwise(function), result);
}

// The vector, reshaped to broadcast along one axis of x.
Value along_axis(Graph& graph, const char* operation, const Value& x, const Value& vector,
                 std::optional<std::int64_t> axis) {
  NodeDraft draft(graph, operation, {x, vector}, Takes::convertible);
  const std::size_t rank = x.dims().size();
  const FeatureAxis usual = draft.operand(0).feature_axis;
  const std::size_t at =
      resolve_axis(operation, draft.named(0), axis.value_or(rank == 1 ? 0 : usual.axis));
  Dims dims = filled(rank, 1);
  dims[at] = x.dims()[at];
  if (vector.dims() != Dims{dims[at]} && vector.dims() != dims) {
    invalid(operation, ": ", draft.named(0), " has ", dims[at], " elements along axis ", at,
            ", so ", draft.named(1), " should have the sizes [", dims[at],
            "]. For another axis, pass its number.");
  }
  const bool either_fits =
      rank > 2 && x.dims()[1] == x.dims()[rank - 1] && dims[at] > 1 && vector.dims().size() == 1;
  if (!axis && either_fits && usual.source != FeatureAxis::Source::operation) {
    draft.graph().warnings.push_back(cat(
        operation, ": ", draft.named(1), " fits both axis 1 and the last axis of ", draft.named(0),
        ", and is applied along axis ", at, ". Pass the axis, to say which is meant."));
  }
  return graph.reshape(vector, dims);
}

}  // namespace

void Elementwise::fields(FieldVisitor& field) {
  Pointwise visited = field.through("mode", function.mode());
  visited.lower_clip(field.through("lower_clip", function.lower_clip()));
  visited.upper_clip(field.through("upper_clip", function.upper_clip()));
  visited.slope(field.through("slope", function.slope()));
  visited.alpha(field.through("alpha", function.alpha()));
  visited.beta(field.through("beta", function.beta()));
  function = visited.axis(field.through("axis", function.axis()));
}

std::string Elementwise::title(const Node& node) const {
  if (function.mode() != Mode::identity) return name_of(function.mode());
  const TensorView& from = node.inputs[0];
  if (!in_memory(from.role)) return "fill";
  return from.type == node.result().type ? "copy" : "cast";
}

bool Elementwise::commutes_with_rounding(DataType type) const {
  // Rounding keeps order, so it commutes with a clamp, whose bounds are then rounded too.
  if (function.mode() == Mode::relu) {
    return function.slope() == 0 && rounded(type, function.lower_clip()) == function.lower_clip();
  }
  return is_one_of(function.mode(), {Mode::identity, Mode::abs, Mode::neg, Mode::min, Mode::max});
}

void Elementwise::lower(Lowering& lowering) const {
  const Dims dims = lowering.node().result().dims;
  TensorViews inputs = lowering.node().inputs;
  const bool index = function.mode() == Mode::index;
  if (index) {
    inputs = {new_position(lowering.buffers(), dims, filled(dims.size(), 0))};
    inputs[0].strides[function.axis()] = 1;
  }
  const TensorView result = lowering.place(0, strides_like(inputs, dims));
  lowering.emit(pointwise_node(index ? Mode::identity : function, inputs, result));
}

Refusal Elementwise::unfit_for_cudnn(const Node& node) const {
  const Mode mode = function.mode();
  if (!is_fusable(mode) || !has_defaults(function)) {
    return cat(name_of(mode), " in this form is left to glue");
  }
  for (const TensorView& input : node.inputs) {
    if (input.role == Role::position) return "index is left to glue";
  }
  const bool swappable = commutes(mode) && is_whole(node.inputs[1]);
  if ((!is_whole(node.inputs[0]) && !swappable) ||
      (mode == Mode::relu_backward && !is_whole(node.inputs[1]))) {
    return "cuDNN broadcasts only the second operand";
  }
  return std::nullopt;
}

backend::Operation Elementwise::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                         const std::vector<backend::Tensor>& outputs) const {
  // Engines expect the running result first, and then a whole tensor.
  const auto weight = [&](const backend::Tensor& tensor) {
    if (tensor.residence() == backend::Residence::virtual_tensor) return 2;
    const bool whole =
        tensor.residence() == backend::Residence::device && tensor.dims() == outputs[0].dims();
    return whole ? 1 : 0;
  };
  std::vector<backend::Tensor> ordered = inputs;
  if (commutes(function.mode()) && weight(inputs[1]) > weight(inputs[0])) {
    std::swap(ordered[0], ordered[1]);
  }
  return backend::PointwiseBuilder(function, std::move(ordered), outputs[0]).build();
}

ElementFunction Elementwise::element_function() const {
  if (function.mode() == Mode::identity) return {};
  ElementFunction element{name_of(function.mode()), {}, cost_of(function.mode())};
  for (const Parameter& parameter : parameters_of(function)) {
    if (parameter.is_read) element.parameters.push_back(parameter.value);
  }
  return element;
}

bool is_plain(const Node& node, Mode mode) {
  const auto* elementwise = node.as<Elementwise>();
  return elementwise != nullptr && elementwise->function.mode() == mode &&
         has_defaults(elementwise->function);
}

Value counting(Graph& graph, const Value& first, std::int64_t step, std::int64_t count) {
  const Value factor = graph.literal(static_cast<double>(step));
  make_f64(graph, factor);
  const Value index =
      NodeDraft(graph, "index", {factor}).commit(Elementwise(Mode::index), ResultSpec{{count}});
  const Value start = first.dims().size() > 1 ? graph.reshape(first, {1}) : first;
  return graph.cast(graph.add(graph.mul(index, factor), start), DataType::int64);
}

Node pointwise_node(const Pointwise& function, TensorViews inputs, const TensorView& output) {
  Node node{std::make_shared<Elementwise>(function), std::move(inputs), {output}};
  const DataType arithmetic = arithmetic_of(node);
  for (TensorView& input : node.inputs) {
    input = broadcast(input, output.dims);
    if (!in_memory(input.role)) input.type = arithmetic;
  }
  return node;
}

}  // namespace detail

Value Graph::pointwise(const Pointwise& op, const Value& a) {
  return detail::add_pointwise(*this, op, {a});
}

Value Graph::pointwise(const Pointwise& op, const Value& a, const Value& b) {
  return detail::add_pointwise(*this, op, {a, b});
}

Value Graph::pointwise(const Pointwise& op, const Value& a, const Value& b, const Value& c) {
  return detail::add_pointwise(*this, op, {a, b, c});
}

Value Graph::bias(const Value& x, const Value& vector, std::optional<std::int64_t> axis) {
  return add(x, detail::along_axis(*this, "bias", x, vector, axis));
}

Value Graph::scale(const Value& x, const Value& vector, std::optional<std::int64_t> axis) {
  return mul(x, detail::along_axis(*this, "scale", x, vector, axis));
}

}  // namespace cudnnkit
