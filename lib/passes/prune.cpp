#include <algorithm>

#include "passes/passes.hpp"

namespace cudnnkit::detail {

void prune(Ir& ir) {
  std::vector<bool> needed(ir.buffers.size());
  Nodes kept;
  for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
    const auto is_needed = [&](const TensorView& output) {
      return needed[output.buffer] || is_bound(output.role);
    };
    if (node->family() != Family::store &&
        std::none_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
      continue;
    }
    for (const TensorView& input : node->inputs) needed[input.buffer] = true;
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  ir.nodes = std::move(kept);
}

}  // namespace cudnnkit::detail
