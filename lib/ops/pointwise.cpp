#include "ops/pointwise.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {
namespace detail {
namespace {

using Mode = PointwiseMode;

bool is_one_of(Mode mode, std::initializer_list<Mode> modes) {
  return std::count(modes.begin(), modes.end(), mode) > 0;
}

bool has_defaults(const Pointwise& function) {
  const std::vector<PointwiseParameter> all = parameters_of(function);
  return std::none_of(all.begin(), all.end(),
                      [](const PointwiseParameter& each) { return each.is_set; });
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
  if (is_one_of(mode, {Mode::cos, Mode::sin, Mode::tan, Mode::mod, Mode::floor_mod, Mode::pow}))
    return 32;
  const bool one_instruction =
      (mode >= Mode::equal && mode <= Mode::logical_or) ||
      is_one_of(mode, {Mode::identity, Mode::abs, Mode::ceil, Mode::floor, Mode::neg,
                       Mode::logical_not, Mode::relu, Mode::add, Mode::add_square, Mode::sub,
                       Mode::mul, Mode::min, Mode::max, Mode::relu_backward, Mode::select});
  return one_instruction ? 1 : 8;
}

bool compares(Mode mode) { return mode >= Mode::equal && mode <= Mode::less_equal; }
bool is_logic(Mode mode) {
  return is_one_of(mode, {Mode::logical_not, Mode::logical_and, Mode::logical_or});
}

// Numbers that meet large integers, and no real tensor, must not pass through f32. Where f64 would
// lose bits of those integers too, they must be whole.
void keep_numbers_exact(Graph& graph, const NodeDraft& draft, const Pointwise& function,
                        std::vector<Value>& operands, std::size_t data) {
  std::optional<std::size_t> largest;
  for (std::size_t i = 0; i < data; ++i) {
    const GraphValue& operand = draft.operand(i);
    if (operand.from_numbers) continue;
    if (!operand.whole_bound) return;
    if (is_wide_integer(operand.view.type) &&
        (!largest || operand.whole_bound > draft.operand(*largest).whole_bound))
      largest = i;
  }
  if (!largest) return;
  std::optional<ScalarRule> rule;
  if (draft.operand(*largest).whole_bound > 0x1p53 &&
      (compares(function.mode()) || pointwise_bound(function, std::vector<double>(data, 1)))) {
    rule.emplace().purpose =
        cat("meets the int64 tensor ", draft.named(*largest).name, " in ", draft.operation());
    rule->advice = "For a fraction, first cast that tensor to f32 or f64.";
  }
  for (std::size_t i = 0; i < data; ++i) {
    const ValueKind kind = draft.operand(i).kind;
    if (kind == ValueKind::result || (kind == ValueKind::scalar && rule))
      operands[i] = without_loss(graph, operands[i], rule);
  }
}

// A power is whole if its exponent is a literal that is not negative.
std::optional<double> bound_after(NodeDraft& draft, const Pointwise& function,
                                  const std::vector<double>& bounds) {
  if (function.mode() != Mode::pow) return pointwise_bound(function, bounds);
  const GraphValue& exponent = draft.operand(1);
  if (exponent.kind != ValueKind::literal ||
      draft.graph().ir.buffers[exponent.view.buffer].value < 0)
    return std::nullopt;
  return std::max(std::pow(bounds[0], bounds[1]), bounds[0]);
}

// The axis of the features in what a matmul, a convolution or the like has made, looking back
// through the operations that keep their operands' axes. Empty if there is no such source, or two
// disagree.
std::optional<std::int64_t> feature_axis_of(const GraphData& graph, BufferId value) {
  std::set<std::int64_t> axes;
  std::set<BufferId> seen{value};
  for (std::vector<BufferId> waiting{value}; !waiting.empty();) {
    const BufferId id = waiting.back();
    waiting.pop_back();
    if (graph.values[id].kind != ValueKind::result) continue;
    const Node& node = graph.producer_of(id);
    if (node.op->feature_axis()) axes.insert(*node.op->feature_axis());
    if (node.op->feature_axis() || !node.op->keeps_axes()) continue;
    for (const TensorView& input : node.data_inputs()) {
      if (input.dims.size() == graph.dims_of(id).size() && seen.insert(input.buffer).second)
        waiting.push_back(input.buffer);
    }
  }
  return axes.size() == 1 ? std::optional(*axes.begin()) : std::nullopt;
}

std::int64_t default_axis(NodeDraft& draft) {
  const Dims& x = draft.operand(0).view.dims;
  const Dims& vector = draft.operand(1).view.dims;
  if (x.size() <= 2) return -1;
  if (const auto axis = feature_axis_of(draft.graph(), draft.operand(0).view.buffer)) return *axis;
  const std::int64_t length = element_count(vector);
  if (vector.size() == x.size()) return vector[1] == length ? 1 : -1;
  if (length > 1 && length == x[1] && length == x[x.size() - 1]) {
    invalid(draft.operation(), ": ", draft.named(1), " fits both axis 1 and the last axis of ",
            draft.named(0), ". Pass the axis that is meant: 1 for channels, or -1 for columns.");
  }
  return length == x[x.size() - 1] ? -1 : 1;
}

// The vector, reshaped to broadcast along one axis of x.
Value along_axis(Graph& graph, const char* operation, const Value& x, const Value& vector,
                 std::optional<std::int64_t> axis) {
  NodeDraft draft(graph, operation, {x, vector}, Takes::convertible);
  const std::size_t at =
      resolve_axis(operation, draft.named(0), axis ? *axis : default_axis(draft));
  Dims dims = filled(x.dims().size(), 1);
  dims[at] = x.dims()[at];
  if (vector.dims() != Dims{dims[at]} && vector.dims() != dims) {
    invalid(operation, ": ", draft.named(0), " has ", dims[at], " elements along axis ", at,
            ", so ", draft.named(1), " should have the sizes [", dims[at],
            "]. For another axis, pass its number.");
  }
  return graph.reshape(vector, dims);
}

}  // namespace

Value add_pointwise(Graph& graph, Pointwise function, std::vector<Value> operands) {
  const Mode mode = function.mode();
  const NodeDraft given(graph, name_of(mode), operands, Takes::convertible);
  const std::vector<Named> named = given.all_named();
  check_pointwise(function, named);
  const Dims dims = broadcast_result(given.operation(), named);
  const std::size_t data = Elementwise(function).data_operands(operands.size());
  if (mode == Mode::index) {
    function.axis(static_cast<std::int64_t>(resolve_axis("index", named[0], function.axis())));
  } else if (!is_logic(mode)) {
    keep_numbers_exact(graph, given, function, operands, data);
  }

  NodeDraft draft(graph, name_of(mode), operands, Takes::convertible);
  ResultSpec result{dims};
  const std::optional<std::vector<double>> bounds = bounds_of(draft, data);
  if (mode == Mode::index) {
    result = whole_result(draft, 0, dims, static_cast<double>(dims[function.axis()]));
  } else if (bounds && compares(mode)) {
    result = whole_result(draft, data, dims, std::max(bounds->front(), bounds->back()));
  } else if (const auto bound = bounds ? bound_after(draft, function, *bounds) : std::nullopt) {
    result = whole_result(draft, data, dims, *bound);
  }
  const Elementwise op(function, result.exact_type ? Numbers::whole : Numbers::real);
  if (compares(mode) || is_logic(mode)) result = {dims, std::nullopt, 1, DataType::boolean};
  return draft.commit(op, result);
}

void Elementwise::fields(FieldVisitor& field) {
  Pointwise visited = field.through("mode", function.mode());
  visited.lower_clip(field.through("lower_clip", function.lower_clip()));
  visited.upper_clip(field.through("upper_clip", function.upper_clip()));
  visited.slope(field.through("slope", function.slope()));
  visited.alpha(field.through("alpha", function.alpha()));
  visited.beta(field.through("beta", function.beta()));
  function = visited.axis(field.through("axis", function.axis()));
  field.added("numbers", computes);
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
  lowering.emit(pointwise_node(index ? Mode::identity : function, inputs, result, computes));
}

Refusal Elementwise::unfit_for_cudnn(const Node& node) const {
  const Mode mode = function.mode();
  if (!is_fusable(mode) || !has_defaults(function) || computes == Numbers::whole) {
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
  for (const PointwiseParameter& parameter : parameters_of(function)) {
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
  const Value start = first.dims().size() > 1 ? graph.reshape(first, {1}) : first;
  NodeDraft draft(graph, "index", {start}, Takes::convertible);
  const Value index =
      draft.commit(Elementwise(Mode::index, Numbers::whole),
                   {{count}, std::nullopt, static_cast<double>(count), DataType::int64});
  return graph.add(step == 1 ? index : graph.mul(index, graph.literal(step)), start);
}

Node pointwise_node(const Pointwise& function, TensorViews inputs, const TensorView& output,
                    Numbers numbers) {
  const TensorView& first = inputs[0];
  if (function.mode() == Mode::identity &&
      is_wide_integer((in_memory(first.role) ? first : output).type))
    numbers = Numbers::whole;
  Node node{std::make_shared<Elementwise>(function, numbers), std::move(inputs), {output}};
  const DataType arithmetic = arithmetic_of(node);
  const std::size_t data = node.op->data_operands(node.inputs.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    TensorView& input = node.inputs[i] = broadcast(node.inputs[i], output.dims);
    if (!in_memory(input.role)) input.type = i < data ? arithmetic : f64;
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

Value Graph::hardswish(const Value& x) {
  detail::check_room(detail::NodeDraft(*this, "hardswish", {x}, detail::Takes::convertible).graph(),
                     "hardswish", 12);
  const Value gate = pointwise(Pointwise(PointwiseMode::relu).upper_clip(6), add(x, literal(3)));
  // The gate is at most 1, so nothing overflows on the way to a result that fits.
  return mul(x, mul(gate, literal(1.0 / 6)));
}

Value Graph::bias(const Value& x, const Value& vector, std::optional<std::int64_t> axis) {
  return add(x, detail::along_axis(*this, "bias", x, vector, axis));
}

Value Graph::scale(const Value& x, const Value& vector, std::optional<std::int64_t> axis) {
  return mul(x, detail::along_axis(*this, "scale", x, vector, axis));
}

}  // namespace cudnnkit
