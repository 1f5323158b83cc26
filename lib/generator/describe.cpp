#include "generator/describe.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {

std::string describe(const GraphData& graph) {
  std::string text = cat("graph of type ", graph.type, "\n");
  for (const GraphValue& value : graph.values) {
    const TensorView& view = value.view;
    text += cat("  ", graph.name_of(view.buffer), " ", view.dims, " =");
    if (value.producer) {
      const Node& node = graph.producer_of(view.buffer);
      std::vector<std::string> operands;
      for (const TensorView& input : node.inputs) operands.push_back(graph.name_of(input.buffer));
      text += cat(" ", settings_text(*node.op), " (", join(operands), ")");
    } else {
      text += cat(" ", name_of(view.role));
    }
    if (value.kind == ValueKind::literal) text += cat(" ", graph.ir.buffers[view.buffer].value);
    if (value.has_pointer())
      text += cat(" ", view.type, " strides ", view.strides, " alignment ", view.buffer_alignment);
    text += "\n";
  }
  return text;
}

}  // namespace cudnnkit::detail
