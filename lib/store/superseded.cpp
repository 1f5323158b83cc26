#include "store/superseded.hpp"

#include <algorithm>

#include "core/types.hpp"
#include "ops/all.hpp"

namespace cudnnkit::detail {
namespace {

template <class Test>
bool any_step_node(const Route& route, const Test& test) {
  return std::any_of(route.steps.begin(), route.steps.end(), [&](const Step& step) {
    const Nodes& nodes = step.region.nodes;
    return std::any_of(nodes.begin(), nodes.end(),
                       [&](const Node& node) { return test(step, node); });
  });
}

bool scales(const Node& node) {
  return is_plain(node, PointwiseMode::mul) || is_plain(node, PointwiseMode::div);
}

// Revision 0 folded scales into f16 weights unchecked, and rounded what only f32 results read.
bool rounded_too_early(const Route& route, const GraphData& graph) {
  const bool stores_wide = std::any_of(
      graph.values.begin(), graph.values.end(),
      [](const GraphValue& value) { return value.is_stored() && bits_of(value.view.type) > 16; });
  return any_step_node(route, [&](const Step& step, const Node& node) {
    return scales(node) && (stores_wide || step.frequency == Frequency::once);
  });
}

bool took_integers_as_real(const Step& /*step*/, const Node& node) {
  if (node.op->numbers() == Numbers::whole ||
      (node.family() != Family::elementwise && node.family() != Family::reduction))
    return false;
  const auto is_wide = [](const TensorView& view) { return is_wide_integer(view.type); };
  return std::any_of(node.inputs.begin(), node.inputs.end(), is_wide) || is_wide(node.result());
}

bool was_wrong_attention(const Node& node, const Route& route, const Policy& policy) {
  const auto& op = node.get<AttentionPass>();
  if (op.bias == Presence::given || op.may_hide_keys(node.inputs[AttentionPass::q].dims[2],
                                                     node.inputs[AttentionPass::k].dims[2]))
    return true;
  const bool is_fused = any_step_node(
      route, [&](const Step&, const Node& each) { return each.kind() == node.kind(); });
  return !is_fused && (!op.is_forward() || policy.intermediates() == Intermediates::narrow);
}

bool was_wrong(const Node& node, const GraphData& graph, const Route& route, const Policy& policy) {
  if (node.as<AttentionPass>() != nullptr) return was_wrong_attention(node, route, policy);
  if (const auto* const softmax = node.as<Softmax>())
    return softmax->mode == SoftmaxMode::log_softmax;
  if (const auto* const scatter = node.as<Scatter>()) return scatter->mode == ScatterMode::add;
  if (const auto* const norm = node.as<Normalization>()) {
    const bool is_stored_half = graph.values[node.inputs[0].buffer].kind == ValueKind::input ||
                                policy.intermediates() == Intermediates::narrow;
    return norm->centring == Centring::mean &&
           !(is_stored_half && has_exact_mean(node.inputs[0], node.outputs.back().dims));
  }
  return node.family() == Family::reduction && element_count(node.inputs[0].dims) == 0;
}

}  // namespace

bool is_superseded(const StoredRoute& stored, const GraphData& graph, const Policy& policy) {
  if (stored.revision >= 1) return false;
  const Route& route = stored.route;
  if (policy.intermediates() == Intermediates::narrow && graph.type == f16 &&
      rounded_too_early(route, graph))
    return true;
  return any_step_node(route, took_integers_as_real) ||
         std::any_of(graph.ir.nodes.begin(), graph.ir.nodes.end(),
                     [&](const Node& node) { return was_wrong(node, graph, route, policy); });
}

}  // namespace cudnnkit::detail
