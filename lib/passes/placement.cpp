#include "passes/placement.hpp"

#include <algorithm>

#include "ir/region.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

// A matmul, and then elementwise nodes of which each is the only reader of the one before.
using Branch = std::vector<std::size_t>;

// The one that ends in this node, through the latest operand of each. Empty if there is none.
Branch branch_to(std::optional<std::size_t> last, const Nodes& nodes, const Dataflow& flow) {
  constexpr std::size_t longest = 16;
  Branch branch;
  while (last && branch.size() < longest) {
    const Node& node = nodes[*last];
    if (is_cached(node) || node.kernel_group != 0) break;
    branch.insert(branch.begin(), *last);
    if (node.kind() == OperationKind::matmul) return branch;
    if (node.family() != Family::elementwise) break;
    last.reset();
    for (const TensorView& input : node.inputs) {
      if (is_whole(input) && flow.reader_of(input) != nullptr)
        last = std::max(last, flow.sole_writer(input));
    }
  }
  return {};
}

// If the node is a gate, which multiplies the results of two matmuls: the activation of the
// earlier.
Branch activation_before(const Node& gate, const Nodes& nodes, const Dataflow& flow) {
  if (!is_plain(gate, PointwiseMode::mul) || gate.kernel_group != 0) return {};
  const auto leading_to = [&](const TensorView& operand) {
    return flow.reader_of(operand) != nullptr ? branch_to(flow.sole_writer(operand), nodes, flow)
                                              : Branch{};
  };
  const Branch earlier = std::min(leading_to(gate.inputs[0]), leading_to(gate.inputs[1]));
  if (earlier.empty()) return {};
  // A bias and a rounding stay with their matmul, which does them for free.
  auto begin = earlier.end();
  while (nodes[*(begin - 1)].inputs.size() == 1) --begin;
  while (begin != earlier.end() && is_plain(nodes[*begin], PointwiseMode::identity)) ++begin;
  return {begin, earlier.end()};
}

// If the node begins a kernel of rows after a residual: the first node after the matmul.
std::optional<std::size_t> residual_before(const Node& first, const Nodes& nodes,
                                           const Dataflow& flow) {
  const Branch branch = branch_to(flow.sole_writer(first.inputs[0]), nodes, flow);
  const auto adds_residual = [&](std::size_t i) {
    return std::count_if(nodes[i].inputs.begin(), nodes[i].inputs.end(), is_whole) > 1;
  };
  if (branch.size() < 2 || branch.size() > max_prologue_nodes + 1 ||
      std::none_of(branch.begin() + 1, branch.end(), adds_residual))
    return std::nullopt;
  return branch[1];
}

}  // namespace

std::vector<Placement> placements_of(const Nodes& nodes, const Dataflow& flow) {
  std::vector<Branch> activations(nodes.size());
  std::vector<Joining> joinings(nodes.size(), Joining::producer);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    activations[i] = activation_before(nodes[i], nodes, flow);
    for (const std::size_t step : activations[i]) joinings[step] = Joining::latest;
    const bool begins_group =
        nodes[i].kernel_group != 0 && i > 0 && nodes[i - 1].kernel_group != nodes[i].kernel_group;
    const auto residual = begins_group ? residual_before(nodes[i], nodes, flow) : std::nullopt;
    if (residual && joinings[*residual] == Joining::producer)
      joinings[*residual] = Joining::no_product;
  }
  std::vector<Placement> placements;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (joinings[i] == Joining::latest) continue;
    for (const std::size_t step : activations[i]) placements.push_back({step, Joining::latest});
    placements.push_back({i, joinings[i]});
  }
  return placements;
}

}  // namespace cudnnkit::detail
