#include "graph/node_draft.hpp"

#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

NodeDraft::NodeDraft(Graph& graph, std::string operation, std::initializer_list<Value> operands)
    : graph_(const_cast<GraphData&>(data_of(graph))), operation_(std::move(operation)) {
  if (graph_.nodes.size() >= max_graph_nodes) {
    invalid(operation_, ": the graph is too large: the limit is ", max_graph_nodes,
            " tensors and operations. Split it into several graphs.");
  }
  for (const Value& value : operands) {
    if (Access::graph(value) != graph_.id) {
      fail(ErrorKind::invalid_use, operation_, ": operand ", node_.operands.size() + 1,
           Access::graph(value) == 0
               ? " is a Value that was never assigned."
               : cat(", of sizes ", value.dims(),
                     ", belongs to another graph. Declare it as an input of this one."));
    }
    NodeId id = Access::node(value);
    // An output stands for the value that it stores, which has not been rounded.
    if (std::holds_alternative<OutputNode>(graph_.nodes[id].what))
      id = graph_.nodes[id].operands[0];
    node_.operands.push_back(id);
    const Node& source = graph_.nodes[id];
    if (source.type) node_.type = common_type(node_.type.value_or(*source.type), *source.type);
  }
}

std::vector<Named> NodeDraft::all_named() const {
  std::vector<Named> all;
  for (std::size_t i = 0; i < node_.operands.size(); ++i) all.push_back(named(i));
  return all;
}

void NodeDraft::name(const std::string& name) {
  if (name.empty()) invalid(operation_, ": the name is empty. Errors and reports need one.");
  if (graph_.names.count(name) > 0) {
    invalid(operation_, ": the graph already has a tensor named ", name,
            ". To use it twice, reuse its Value; to write to an input, use update.");
  }
  node_.name = name;
}

Value NodeDraft::commit(decltype(Node::what) what, const Dims& dims) {
  if (node_.name.empty()) {
    node_.name = cat(operation_, "#", graph_.nodes.size());
  } else {
    graph_.names.insert(node_.name);
  }
  node_.what = std::move(what);
  node_.dims = dims;
  graph_.nodes.push_back(std::move(node_));
  return value_of(graph_, graph_.nodes.size() - 1);
}

}  // namespace cudnnkit::detail
