#include "graph/graph_data.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

const GraphData& data_of(const Graph& graph) {
  if (!Access::data(graph)) {
    fail(ErrorKind::invalid_use, "this graph was moved from. Use the graph that it was moved to.");
  }
  return *Access::data(graph);
}

GraphData& data_of(Graph& graph) { return const_cast<GraphData&>(data_of(std::as_const(graph))); }

Value value_of(const GraphData& graph, BufferId value) {
  const TensorView& view = graph.values.at(value).view;
  const std::optional<Coding>& coding = graph.values[value].coding;
  return Access::make<Value>(graph.id, value, graph.name_of(value),
                             coding ? coding->type : view.type,
                             graph.dims_of(coding ? coding->decoded : value));
}

void make_f64(Graph& graph, const Value& number) {
  GraphData& data = data_of(graph);
  data.values.at(Access::id(number)).view.type = f64;
  data.ir.buffers[Access::id(number)].untyped = false;
}

Value with_sample(Graph& graph, const Value& input, std::vector<double> sample) {
  data_of(graph).values.at(Access::id(input)).sample = std::move(sample);
  return input;
}

std::string key_of(const GraphData& graph) {
  Key key;
  key.add(graph.type, graph.values.size());
  for (const GraphValue& value : graph.values) {
    const TensorView& view = value.view;
    const Buffer& buffer = graph.ir.buffers[view.buffer];
    key.add(buffer.name, value.kind, view.role, view.type, view.dims, buffer.value, buffer.untyped);
    if (value.has_pointer()) key.add(view.strides, view.buffer_alignment);
  }
  for (const Node& node : graph.ir.nodes) {
    add_to_key(key, *node.op);
    for (const TensorViews* views : {&node.inputs, &node.outputs}) {
      key.add(views->size());
      for (const TensorView& view : *views) key.add(view.buffer);
    }
  }
  for (const HeldGraph& held : graph.held) {
    key.add(held.fingerprint, held.raw_parts);
    for (const TensorViews* views : {&held.whole.inputs, &held.whole.outputs}) {
      for (const TensorView& view : *views) key.add(view.buffer);
    }
  }
  for (const BufferId product : graph.unfolded) key.add(product);
  if (graph.layers.size() == 1) return key.bytes();
  for (const std::string& layer : graph.layers) key.add(layer);
  for (const Node& node : graph.ir.nodes) key.add(node.layer);
  return key.bytes();
}

bool is_portable(const GraphData& graph) {
  return std::all_of(graph.held.begin(), graph.held.end(),
                     [](const HeldGraph& held) { return held.raw_parts.empty(); });
}

}  // namespace cudnnkit::detail
