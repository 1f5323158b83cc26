#include "tool/emit/c_loops.hpp"

#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "reference/limits.hpp"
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

template <class... Kinds>
bool is(const Node& node) {
  return (std::holds_alternative<Kinds>(node.what) || ...);
}

std::string index(std::size_t axis) { return cat("i[", axis, "]"); }

std::string element(NodeId node, const Texts& at) {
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

std::string matmul_body(const GraphData& graph, const Node& node) {
  const Dims& a = graph.nodes[node.operands[0]].dims;
  const Dims& b = graph.nodes[node.operands[1]].dims;
  const std::size_t rank = node.dims.size();
  Texts at_a = broadcast_index(a, a.size() - 2, rank);
  Texts at_b = broadcast_index(b, b.size() - 2, rank);
  at_a.insert(at_a.end(), {index(rank - 2), "k"});
  at_b.insert(at_b.end(), {"k", index(rank - 1)});
  Sum sum;
  sum.loop("k", a[a.size() - 1]);
  return sum.of(element(node.operands[0], at_a), element(node.operands[1], at_b));
}

// Along each axis, output position q and filter tap r meet input position p.
std::string conv_body(const GraphData& graph, const Node& node, const Computation& what) {
  const std::array<Dims, 3> dims{graph.nodes[node.operands[0]].dims,
                                 graph.nodes[node.operands[1]].dims, node.dims};
  const ConvRoles roles = conv_roles(what.kind);
  const Dims& w = dims[roles.w];
  const std::int64_t channels = w[1];
  const std::int64_t filters = w[0] / what.conv.groups();
  std::array<Texts, 3> at;
  Sum sum;
  if (what.kind == OperationKind::dgrad) {
    sum.loop("k", filters);
    const std::string filter = cat("i[1] / ", channels, " * ", filters, " + k");
    at[roles.y] = {"i[0]", filter};
    at[roles.w] = {filter, cat("i[1] % ", channels)};
  } else if (what.kind == OperationKind::wgrad) {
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
    const std::string q = what.kind == OperationKind::conv ? index(axis) : cat("q", axis);
    const std::string r = what.kind == OperationKind::wgrad ? index(axis) : cat("r", axis);
    const bool flip = what.conv.mode() == ConvMode::convolution;
    const std::string reach =
        cat(flip ? cat("(", w[axis] - 1, " - ", r, ")") : r, " * ", what.conv.dilation()[axis - 2]);
    const std::int64_t stride = what.conv.stride()[axis - 2];
    const std::int64_t pad = what.conv.padding()[axis - 2];
    if (what.kind == OperationKind::wgrad) {
      sum.loop(q, dims[roles.y][axis]);
    } else {
      sum.loop(r, w[axis]);
    }
    if (what.kind == OperationKind::dgrad) {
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
  return sum.of(element(node.operands[0], at[0]), element(node.operands[1], at[1]));
}

std::string pointwise_body(const GraphData& graph, const Node& node, PointwiseMode mode) {
  std::string body;
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    const Dims& dims = graph.nodes[node.operands[i]].dims;
    body +=
        cat("  const double ", std::string_view("abc").substr(i, 1), " = ",
            element(node.operands[i], broadcast_index(dims, dims.size(), node.dims.size())), ";\n");
  }
  return cat(body, "  return ", formula_of(mode), ";\n");
}

std::string reshape_body(const GraphData& graph, const Node& node) {
  const Dims& dims = graph.nodes[node.operands[0]].dims;
  const Dims strides = packed.strides(dims);
  Texts at;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    at.push_back(cat("position / ", strides[axis], " % ", dims[axis]));
  }
  return cat("  const int64_t position = ", offset(packed.strides(node.dims)), ";\n  return ",
             element(node.operands[0], at), ";\n");
}

std::string body_of(const GraphData& graph, NodeId id, const BufferSlots& slots) {
  const Node& node = graph.nodes[id];
  if (const auto* input = std::get_if<InputNode>(&node.what)) {
    const std::string buffer = cat("buffers[", slots.at(id), "]");
    return cat("  return load(", buffer, ".type, ", buffer, ".host, ",
               offset(input->placement.strides), ");\n");
  }
  if (const auto* what = std::get_if<Computation>(&node.what)) {
    if (what->kind == OperationKind::matmul) return matmul_body(graph, node);
    if (is_conv(what->kind)) return conv_body(graph, node, *what);
    return pointwise_body(graph, node, what->pointwise.mode());
  }
  if (is<ReshapeNode>(node)) return reshape_body(graph, node);
  const auto* literal = std::get_if<LiteralNode>(&node.what);
  const double number = literal != nullptr ? literal->value : emitted_scalar;
  return cat("  (void)i;\n  return ", c_floating(exact_text(number)), ";\n");
}

bool has_loops(const Node& node) {
  const auto* what = std::get_if<Computation>(&node.what);
  if (what == nullptr) return !is<SoftmaxNode, TransposeNode, SliceNode>(node);
  return multiplies(what->kind) ||
         (what->kind == OperationKind::pointwise && !formula_of(what->pointwise.mode()).empty());
}

}  // namespace

std::string loop_name(NodeId node) { return cat("value_", node); }

void require_loops(const GraphData& graph) {
  for (const Node& node : graph.nodes) {
    if (!has_loops(node)) {
      fail(ErrorKind::no_route, "emit has no C form of ", node.name,
           ". It writes matmul, conv, dgrad, wgrad and pointwise cases, with any mode but index "
           "and gelu_tanh_backward.");
    }
    if (element_count(node.dims) == 0) {
      fail(ErrorKind::no_route, "emit: ", node.name, " ", node.dims,
           " is empty, so there is no cuDNN call to make. Give sizes of 1 or more.");
    }
  }
}

std::string c_loops(const GraphData& graph, const BufferSlots& slots) {
  // An unused function would be a warning.
  std::vector<bool> needed(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (stores(node)) needed[node.operands.back()] = true;
    if (!needed[id]) continue;
    for (const NodeId operand : node.operands) needed[operand] = true;
  }
  std::string out;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!needed[id]) continue;
    const Node& node = graph.nodes[id];
    out += cat("/* ", c_remark(node.name), " ", node.dims, " */\nstatic double ", loop_name(id),
               "(const int64_t *i) {\n", body_of(graph, id, slots), "}\n\n");
  }
  return out;
}

}  // namespace cudnnkit::detail
