#include "describe.hpp"

#include <array>

#include "core/conv_roles.hpp"
#include "core/text.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

std::string placement_text(const Placement& at) {
  return cat(at.type, " strides ", at.strides, " alignment ", at.alignment);
}

template <class Geometry>
std::string window_text(const Geometry& geometry) {
  return cat(" padding ", geometry.padding(), " post ", geometry.post_padding(), " stride ",
             geometry.stride());
}

std::string parameters_text(const Pointwise& op) {
  const Pointwise plain(op.mode());
  std::string text;
  const auto add = [&](const char* name, auto value, auto usual) {
    if (value != usual) text += cat(" ", name, " ", value);
  };
  add("lower_clip", op.lower_clip(), plain.lower_clip());
  add("upper_clip", op.upper_clip(), plain.upper_clip());
  add("slope", op.slope(), plain.slope());
  add("alpha", op.alpha(), plain.alpha());
  add("beta", op.beta(), plain.beta());
  add("axis", op.axis(), plain.axis());
  return text;
}

struct Describe {
  std::string operator()(const InputNode& node) const {
    return cat(node.lifetime == Lifetime::constant ? "constant " : "input ",
               placement_text(node.placement));
  }
  std::string operator()(const OutputNode& node) const {
    return cat("output ", placement_text(node.placement));
  }
  std::string operator()(const ScalarNode&) const { return "scalar"; }
  std::string operator()(const LiteralNode& node) const { return cat("literal ", node.value); }
  std::string operator()(const UpdateNode&) const { return "update"; }
  std::string operator()(const ReshapeNode&) const { return "reshape"; }
  std::string operator()(const TransposeNode& node) const { return cat("transpose ", node.order); }
  std::string operator()(const SliceNode& node) const {
    return cat("slice axis ", node.axis, " begin ", node.begin, " step ", node.step);
  }
  std::string operator()(const SoftmaxNode& node) const {
    constexpr std::array names{"softmax", "log_softmax", "softmax_backward",
                               "log_softmax_backward"};
    return cat(names.at(static_cast<std::size_t>(node.mode)), " axis ", node.axis);
  }
  std::string operator()(const Computation& what) const {
    if (is_conv(what.kind)) {
      return cat(title_of(what), window_text(what.conv), " dilation ", what.conv.dilation(),
                 " groups ", what.conv.groups(),
                 what.conv.mode() == ConvMode::convolution ? " flipped" : "");
    }
    if (what.kind == OperationKind::pool || what.kind == OperationKind::pool_backward) {
      return cat(title_of(what), " window ", what.pool.window(), window_text(what.pool));
    }
    return title_of(what) + parameters_text(what.pointwise);
  }
};

}  // namespace

std::string describe(const GraphData& graph) {
  std::string text = cat("graph of type ", graph.type, "\n");
  for (const Node& node : graph.nodes) {
    std::vector<std::string> operands;
    for (const NodeId operand : node.operands) operands.push_back(graph.nodes[operand].name);
    text += cat("  ", node.name, " ", node.dims, " = ", std::visit(Describe{}, node.what),
                operands.empty() ? "" : cat(" (", join(operands), ")"), "\n");
  }
  return text;
}

}  // namespace cudnnkit::test
