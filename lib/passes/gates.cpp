#include "passes/gates.hpp"

#include <algorithm>
#include <unordered_map>

#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

// The nodes from a matmul to one of a gate's operands, if each is the only reader of the last.
using Branch = std::vector<std::size_t>;

class Branches {
 public:
  explicit Branches(const Nodes& nodes) : nodes_(nodes) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const TensorView& input : nodes[i].inputs) ++reads_[input.buffer];
      for (const TensorView& output : nodes[i].outputs) writers_[output.buffer].push_back(i);
    }
  }

  // Empty if it does not come from a matmul in that way.
  Branch leading_to(const TensorView& operand) const {
    Branch branch;
    for (const TensorView* view = &operand;;) {
      const auto writers = writers_.find(view->buffer);
      if (is_bound(view->role) || writers == writers_.end() || writers->second.size() != 1 ||
          reads_.at(view->buffer) != 1)
        return {};
      const Node& node = nodes_[writers->second[0]];
      if (is_cached(node) || node.kernel_group != 0) return {};
      branch.insert(branch.begin(), writers->second[0]);
      if (node.kind() == OperationKind::matmul) return branch;
      if (node.family() != Family::elementwise || node.inputs.empty()) return {};
      view = node.inputs.data();
    }
  }

 private:
  const Nodes& nodes_;
  std::unordered_map<BufferId, std::size_t> reads_;
  std::unordered_map<BufferId, std::vector<std::size_t>> writers_;
};

}  // namespace

Gates gates_of(const Nodes& nodes) {
  Gates gates{std::vector<Branch>(nodes.size()), std::vector<bool>(nodes.size())};
  const Branches branches(nodes);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& gate = nodes[i];
    if (!is_plain(gate, PointwiseMode::mul) || gate.kernel_group != 0) continue;
    const Branch first = branches.leading_to(gate.inputs[0]);
    const Branch second = branches.leading_to(gate.inputs[1]);
    if (first.empty() || second.empty()) continue;
    const Branch& earlier = std::min(first, second);
    // A bias and a rounding stay with their matmul, which does them for free.
    auto begin = earlier.end();
    while (nodes[*(begin - 1)].inputs.size() == 1) --begin;
    while (begin != earlier.end() && is_plain(nodes[*begin], PointwiseMode::identity)) ++begin;
    gates.activations[i].assign(begin, earlier.end());
    for (const std::size_t step : gates.activations[i]) gates.is_postponed[step] = true;
  }
  return gates;
}

}  // namespace cudnnkit::detail
