#include "runtime/executable.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {

Report report_for(const GraphData& graph, const Route& route) {
  Report report = route.report;
  report.warnings.insert(report.warnings.begin(), graph.warnings.begin(), graph.warnings.end());
  return report;
}

Executable::Executable(std::shared_ptr<const Program> program, const GraphData& graph,
                       std::optional<std::size_t> refused_bytes)
    : program_(std::move(program)),
      report_(report_for(graph, program_->route)),
      provisional_(program_->route.provisional || refused_bytes),
      slot_of_node_(graph.nodes.size()) {
  if (refused_bytes) {
    report_.warnings.push_back(cat("the preferred route needs ", bytes_text(*refused_bytes),
                                   ", which could not be allocated, so this one may be slower. "
                                   "Compile again when there is more memory."));
  }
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
