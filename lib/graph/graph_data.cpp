#include "graph/graph_data.hpp"

#include "core/access.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

struct AddToKey {
  Key& key;

  void add(const Placement& at) const { key.add(at.type, at.strides, at.alignment); }
  void operator()(const InputNode& node) const { add(node.placement), key.add(node.lifetime); }
  void operator()(const OutputNode& node) const { add(node.placement); }
  void operator()(const LiteralNode& node) const { key.add(node.value); }
  void operator()(const Computation& what) const { add_to_key(key, what); }
  void operator()(const SoftmaxNode& node) const {
    key.add(node.mode, node.axis);
    // Stored plans that sum in f32, as those of version 0.1 do, must not be found.
    if (node.mode == SoftmaxMode::log_softmax) key.add(f64);
  }
  void operator()(const TransposeNode& node) const { key.add(node.order); }
  void operator()(const SliceNode& node) const { key.add(node.axis, node.begin, node.step); }
  void operator()(const ScalarNode&) const {}
  void operator()(const UpdateNode&) const {}
  void operator()(const ReshapeNode&) const {}
};

}  // namespace

const GraphData& data_of(const Graph& graph) {
  if (!Access::data(graph)) {
    fail(ErrorKind::invalid_use, "this graph was moved from. Use the graph that it was moved to.");
  }
  return *Access::data(graph);
}

Value value_of(const GraphData& graph, NodeId node) {
  Value value;
  Access::graph(value) = graph.id;
  Access::node(value) = node;
  Access::dims(value) = graph.nodes.at(node).dims;
  return value;
}

void make_f64(Graph& graph, const Value& number) {
  Access::data(graph)->nodes.at(Access::node(number)).type = f64;
}

std::string key_of(const GraphData& graph) {
  Key key;
  key.add(graph.type, graph.nodes.size());
  for (const Node& node : graph.nodes) {
    key.add(node.what.index(), node.name, node.dims, node.operands.size());
    for (const NodeId operand : node.operands) key.add(operand);
    std::visit(AddToKey{key}, node.what);
    const bool number = std::holds_alternative<ScalarNode>(node.what) ||
                        std::holds_alternative<LiteralNode>(node.what);
    if (number && node.type) key.add(*node.type);
  }
  return key.bytes();
}

}  // namespace cudnnkit::detail
