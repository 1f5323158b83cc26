#include "runtime/executable.hpp"

namespace cudnnkit::detail {

Executable::Executable(std::shared_ptr<const Program> program, const GraphData& graph)
    : program_(std::move(program)), slot_of_node_(graph.nodes.size()) {
  const Buffers& buffers = program_->route.buffers;
  for (BufferId id = 0; id < buffers.size(); ++id) {
    if (!is_bound(buffers[id].role)) continue;
    const NodeId at = buffers[id].node;
    const Node& node = graph.nodes.at(at);
    Slot slot{node.name, id, buffers[id].role, node.dims, {}, graph.updated.count(at) > 0};
    if (const auto* input = std::get_if<InputNode>(&node.what)) slot.placement = input->placement;
    if (const auto* output = std::get_if<OutputNode>(&node.what)) {
      slot.placement = output->placement;
      slot.written = true;
    }
    slot_of_node_[at] = slots_.size();
    slots_.push_back(std::move(slot));
  }
}

}  // namespace cudnnkit::detail
