#include "passes/passes.hpp"

namespace cudnnkit::detail {

// This waits for the regions, since a result that stays within one is better left unrounded.
void narrow_stores(FusedGraph& graph) {
  std::vector<std::optional<DataType>> types(graph.buffers.size());
  std::vector<bool> is_written(graph.buffers.size());
  for (const Region& region : graph.regions) {
    for (const Node& node : region.nodes) {
      const TensorView& result = node.outputs[0];
      if (!is_bound(result.role) && region.stores(result)) {
        // All the writers of a buffer must agree.
        const bool disagrees =
            is_written[result.buffer] && types[result.buffer] != node.may_round_to;
        types[result.buffer] = disagrees ? std::nullopt : node.may_round_to;
        is_written[result.buffer] = true;
      }
      if (!node.multiplies()) continue;
      // Its operands have the type that it multiplies in.
      for (const TensorView& input : node.data_inputs()) types[input.buffer].reset();
    }
  }
  std::vector<bool> resized(graph.buffers.size());
  for (Region& region : graph.regions) {
    for (const TensorView& result : writes_of(region)) {
      if (resized[result.buffer]) continue;
      resized[result.buffer] = true;
      std::size_t& bytes = graph.buffers[result.buffer].bytes;
      bytes = bytes / size_of(result.type) * size_of(types[result.buffer].value_or(result.type));
    }
    for_each_view(region.nodes,
                  [&](TensorView& view) { view.type = types[view.buffer].value_or(view.type); });
  }
}

}  // namespace cudnnkit::detail
