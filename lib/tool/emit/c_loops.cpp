#include "tool/emit/c_loops.hpp"

#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "ops/all.hpp"
#include "tool/emit/c_text.hpp"

namespace cudnnkit::detail {
namespace {

using Texts = std::vector<std::string>;

// In the operands a, b and c, with default parameters: a case line can set no others.
constexpr std::pair<std::string_view, std::string_view> formulas[] = {
    {"identity", "a"},
    {"abs", "fabs(a)"},
    {"ceil", "ceil(a)"},
    {"cos", "cos(a)"},
    {"erf", "erf(a)"},
    {"exp", "exp(a)"},
    {"floor", "floor(a)"},
    {"log", "log(a)"},
    {"neg", "-a"},
    {"reciprocal", "1 / a"},
    {"rsqrt", "1 / sqrt(a)"},
    {"sin", "sin(a)"},
    {"sqrt", "sqrt(a)"},
    {"tan", "tan(a)"},
    {"logical_not", "a == 0"},
    {"relu", "a < 0 ? 0 : a"},
    {"tanh", "tanh(a)"},
    {"sigmoid", "1 / (1 + exp(-a))"},
    {"elu", "a > 0 ? a : expm1(a)"},
    {"gelu", "a / 2 * erfc(-a / sqrt(2))"},
    {"gelu_tanh", "a / 2 * (1 + tanh(sqrt(2 / acos(-1)) * (a + 0.044715 * a * a * a)))"},
    {"softplus", "fmax(a, 0) + log1p(exp(-fabs(a)))"},
    {"swish", "a / (1 + exp(-a))"},
    {"add", "a + b"},
    {"add_square", "a + b * b"},
    {"sub", "a - b"},
    {"mul", "a * b"},
    {"div", "a / b"},
    {"mod", "fmod(a, b)"},
    {"floor_mod", "fmod(fmod(a, b) + b, b)"},
    {"pow", "pow(a, b)"},
    {"min", "fmin(a, b)"},
    {"max", "fmax(a, b)"},
    {"atan2", "atan2(a, b)"},
    {"equal", "a == b"},
    {"not_equal", "a != b"},
    {"greater", "a > b"},
    {"greater_equal", "a >= b"},
    {"less", "a < b"},
    {"less_equal", "a <= b"},
    {"logical_and", "a != 0 && b != 0"},
    {"logical_or", "a != 0 || b != 0"},
    {"relu_backward", "b > 0 ? a : 0"},
    {"tanh_backward", "a * (1 - tanh(b) * tanh(b))"},
    {"sigmoid_backward", "a / (2 + 2 * cosh(b))"},
    {"elu_backward", "b > 0 ? a : a * exp(b)"},
    {"gelu_backward", "a * (erfc(-b / sqrt(2)) / 2 + b * exp(-b * b / 2) / sqrt(2 * acos(-1)))"},
    {"softplus_backward", "a / (1 + exp(-b))"},
    {"swish_backward", "a * (1 / (1 + exp(-b)) + b / (2 + 2 * cosh(b)))"},
    {"select", "c != 0 ? a : b"},
};

// Empty if there is none.
std::string_view formula_of(PointwiseMode mode) {
  for (const auto& [name, formula] : formulas) {
    if (name == name_of(mode)) return formula;
  }
  return {};
}

std::string index(std::size_t axis) { return cat("i[", axis, "]"); }

std::string element(BufferId node, const Texts& at) {
  return cat(loop_name(node), at.empty() ? "(NULL)" : cat("(AT(", join(at), "))"));
}

// The first `count` indices of an operand that is broadcast to a result of rank `rank`.
Texts broadcast_index(const Dims& dims, std::size_t count, std::size_t rank) {
  Texts at;
  for (std::size_t axis = 0; axis < count; ++axis) {
    at.push_back(dims[axis] == 1 ? "0" : index(axis + rank - dims.size()));
  }
  return at;
}

std::string offset(const Dims& strides) {
  Texts terms;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    terms.push_back(cat(index(axis), " * ", strides[axis]));
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

// Nested loops that add up products.
class Sum {
 public:
  void loop(const std::string& variable, std::int64_t count) {
    line(cat("for (int64_t ", variable, " = 0; ", variable, " < ", count, "; ++", variable, ") {"));
    ++depth_;
  }
  void line(const std::string& text) { text_ += std::string(2 * depth_, ' ') + text + "\n"; }
  std::string of(const std::string& first, const std::string& second) {
    line(cat("sum += ", first, " *"));
    line(cat("       ", second, ";"));
    while (depth_ > 1) {
      --depth_;
      line("}");
    }
    return cat("  double sum = 0;\n", text_, "  return sum;\n");
  }

 private:
  std::string text_;
  std::size_t depth_ = 1;
};

std::string matmul_body(const Node& node) {
  const Dims& a = node.inputs[0].dims;
  const Dims& b = node.inputs[1].dims;
  const std::size_t rank = node.result().dims.size();
  Texts at_a = broadcast_index(a, a.size() - 2, rank);
  Texts at_b = broadcast_index(b, b.size() - 2, rank);
  at_a.insert(at_a.end(), {index(rank - 2), "k"});
  at_b.insert(at_b.end(), {"k", index(rank - 1)});
  Sum sum;
  sum.loop("k", a[a.size() - 1]);
  return sum.of(element(node.inputs[0].buffer, at_a), element(node.inputs[1].buffer, at_b));
}

// Along each axis, output position q and filter tap r meet input position p.
std::string conv_body(const Node& node, const Convolution& op) {
  const std::array<Dims, 3> dims{node.inputs[0].dims, node.inputs[1].dims, node.result().dims};
  const ConvRoles roles = conv_roles(op.direction);
  const Dims& w = dims[roles.w];
  const std::int64_t channels = w[1];
  const std::int64_t filters = w[0] / op.geometry.groups();
  std::array<Texts, 3> at;
  Sum sum;
  if (op.direction == OperationKind::dgrad) {
    sum.loop("k", filters);
    const std::string filter = cat("i[1] / ", channels, " * ", filters, " + k");
    at[roles.y] = {"i[0]", filter};
    at[roles.w] = {filter, cat("i[1] % ", channels)};
  } else if (op.direction == OperationKind::wgrad) {
    sum.loop("n", dims[roles.x][0]);
    at[roles.x] = {"n", cat("i[0] / ", filters, " * ", channels, " + i[1]")};
    at[roles.y] = {"n", "i[0]"};
  } else {
    sum.loop("c", channels);
    at[roles.x] = {"i[0]", cat("i[1] / ", filters, " * ", channels, " + c")};
    at[roles.w] = {"i[1]", "c"};
  }
  for (std::size_t axis = 2; axis < w.size(); ++axis) {
    const std::string p = cat("p", axis);
    const std::string q = op.direction == OperationKind::conv ? index(axis) : cat("q", axis);
    const std::string r = op.direction == OperationKind::wgrad ? index(axis) : cat("r", axis);
    const bool flip = op.geometry.mode() == ConvMode::convolution;
    const std::string reach = cat(flip ? cat("(", w[axis] - 1, " - ", r, ")") : r, " * ",
                                  op.geometry.dilation()[axis - 2]);
    const std::int64_t stride = op.geometry.stride()[axis - 2];
    const std::int64_t pad = op.geometry.padding()[axis - 2];
    if (op.direction == OperationKind::wgrad) {
      sum.loop(q, dims[roles.y][axis]);
    } else {
      sum.loop(r, w[axis]);
    }
    if (op.direction == OperationKind::dgrad) {
      sum.line(cat("const int64_t ", p, " = ", index(axis), " + ", pad, " - ", reach, ";"));
      sum.line(cat("const int64_t ", q, " = ", p, " / ", stride, ";"));
      sum.line(cat("if (", p, " < 0 || ", p, " % ", stride, " != 0 || ", q,
                   " >= ", dims[roles.y][axis], ") continue;"));
    } else {
      sum.line(cat("const int64_t ", p, " = ", q, " * ", stride, " + ", reach, " - ", pad, ";"));
      sum.line(cat("if (", p, " < 0 || ", p, " >= ", dims[roles.x][axis], ") continue;"));
    }
    at[roles.x].push_back(p);
    at[roles.w].push_back(r);
    at[roles.y].push_back(q);
  }
  return sum.of(element(node.inputs[0].buffer, at[0]), element(node.inputs[1].buffer, at[1]));
}

std::string pointwise_body(const Node& node, PointwiseMode mode) {
  std::string body;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Dims& dims = node.inputs[i].dims;
    body += cat("  const double ", std::string_view("abc").substr(i, 1), " = ",
                element(node.inputs[i].buffer,
                        broadcast_index(dims, dims.size(), node.result().dims.size())),
                ";\n");
  }
  return cat(body, "  return ", formula_of(mode), ";\n");
}

std::string reshape_body(const Node& node) {
  const Dims& dims = node.inputs[0].dims;
  const Dims strides = packed.strides(dims);
  Texts at;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    at.push_back(cat("position / ", strides[axis], " % ", dims[axis]));
  }
  return cat("  const int64_t position = ", offset(packed.strides(node.result().dims)),
             ";\n  return ", element(node.inputs[0].buffer, at), ";\n");
}

// Empty for an operation that has no C form.
std::optional<std::string> loops_of(const Node& node) {
  if (node.as<Matmul>() != nullptr) return matmul_body(node);
  if (node.as<Reshape>() != nullptr) return reshape_body(node);
  if (const auto* conv = node.as<Convolution>()) return conv_body(node, *conv);
  const auto* elementwise = node.as<Elementwise>();
  if (elementwise == nullptr || formula_of(elementwise->function.mode()).empty())
    return std::nullopt;
  return pointwise_body(node, elementwise->function.mode());
}

std::string body_of(const GraphData& graph, BufferId id, const BufferSlots& slots) {
  const GraphValue& value = graph.values[id];
  if (value.kind == ValueKind::input) {
    const std::string buffer = cat("buffers[", slots.at(id), "]");
    return cat("  return load(", buffer, ".type, ", buffer, ".host, ", offset(value.view.strides),
               ");\n");
  }
  if (!value.producer) {
    const double number =
        value.kind == ValueKind::literal ? graph.ir.buffers[id].value : emitted_scalar;
    return cat("  (void)i;\n  return ", c_floating(exact_text(number)), ";\n");
  }
  return loops_of(graph.producer_of(id)).value();
}

}  // namespace

std::string loop_name(BufferId value) { return cat("value_", value); }

void require_loops(const GraphData& graph) {
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (element_count(graph.dims_of(id)) == 0) {
      fail(ErrorKind::no_route, "emit: ", graph.name_of(id), " ", graph.dims_of(id),
           " is empty, so there is no cuDNN call to make. Give sizes of 1 or more.");
    }
    if (graph.values[id].kind == ValueKind::result && !loops_of(graph.producer_of(id))) {
      fail(ErrorKind::no_route, "emit has no C form of ", graph.name_of(id),
           ". It writes matmul, conv, dgrad, wgrad and pointwise cases, with any mode but index "
           "and gelu_tanh_backward.");
    }
  }
}

std::string c_loops(const GraphData& graph, const BufferSlots& slots) {
  // An unused function would be a warning.
  std::vector<bool> needed(graph.values.size());
  for (auto node = graph.ir.nodes.rbegin(); node != graph.ir.nodes.rend(); ++node) {
    if (node->family() == Family::store) needed[node->inputs.back().buffer] = true;
    if (!needed[node->result().buffer]) continue;
    for (const TensorView& input : node->inputs) needed[input.buffer] = true;
  }
  std::string out;
  for (BufferId id = 0; id < graph.values.size(); ++id) {
    if (!needed[id]) continue;
    out += cat("/* ", c_remark(graph.name_of(id)), " ", graph.dims_of(id), " */\nstatic double ",
               loop_name(id), "(const int64_t *i) {\n", body_of(graph, id, slots), "}\n\n");
  }
  return out;
}

}  // namespace cudnnkit::detail
