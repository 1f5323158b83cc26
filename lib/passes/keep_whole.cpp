#include <unordered_map>
#include <utility>

#include "ops/subgraph.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {

// `prune` then drops the rest of each decomposition.
void keep_whole(Ir& ir, const std::vector<HeldGraph>& held,
                const std::set<std::int64_t>& decomposed) {
  // By result: the node that replaces its producer, or null for all but the last result of each.
  std::unordered_map<BufferId, const Node*> replacements;
  for (const HeldGraph& graph : held) {
    if (!graph.has_decomposition || decomposed.count(graph.whole.get<Subgraph>().number) > 0)
      continue;
    for (const TensorView& output : graph.whole.outputs) replacements[output.buffer] = nullptr;
    replacements[graph.whole.outputs.back().buffer] = &graph.whole;
  }
  if (replacements.empty()) return;
  for (Node& node : std::exchange(ir.nodes, {})) {
    const auto found = replacements.find(node.outputs[0].buffer);
    if (found == replacements.end()) {
      ir.nodes.push_back(std::move(node));
    } else if (found->second != nullptr) {
      ir.nodes.push_back(*found->second);
    }
  }
}

}  // namespace cudnnkit::detail
