#include <numeric>
#include <unordered_map>

#include "passes/passes.hpp"

namespace cudnnkit::detail {

void share_repeats(Ir& ir) {
  // For each value, the first one that is known to equal it.
  std::vector<BufferId> first(ir.buffers.size());
  std::iota(first.begin(), first.end(), BufferId{0});
  std::unordered_map<std::string, BufferId> literals;
  for (BufferId id = 0; id < ir.buffers.size(); ++id) {
    const Buffer& buffer = ir.buffers[id];
    if (buffer.role != Role::literal) continue;
    first[id] =
        literals.try_emplace(Key().add(buffer.value, buffer.untyped).bytes(), id).first->second;
  }

  Nodes kept;
  std::unordered_map<std::string, std::size_t> known;
  for (Node& node : ir.nodes) {
    Key key;
    add_to_key(key, *node.op);
    for (TensorView& input : node.inputs) key.add(input.buffer = first[input.buffer]);
    for (const TensorView& output : node.outputs) key.add(output.dims);
    const auto [twin, is_new] = known.try_emplace(key.bytes(), kept.size());
    if (is_new || node.family() == Family::store) {
      kept.push_back(std::move(node));
      continue;
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      first[node.outputs[i].buffer] = kept[twin->second].outputs[i].buffer;
    }
  }
  ir.nodes = std::move(kept);
}

}  // namespace cudnnkit::detail
