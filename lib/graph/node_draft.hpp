#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "core/rules.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// A node on its way into a graph. Nothing changes until `commit`, so a failed check leaves no
// trace.
class NodeDraft {
 public:
  // Checks that the operands belong to the graph, and infers the type from them.
  NodeDraft(Graph& graph, std::string operation, std::initializer_list<Value> operands);

  const std::string& operation() const { return operation_; }
  GraphData& graph() { return graph_; }
  Node& node() { return node_; }
  const Node& operand(std::size_t i) const { return graph_.nodes[node_.operands[i]]; }
  Named named(std::size_t i) const { return {operand(i).name, operand(i).dims}; }
  std::vector<Named> all_named() const;

  // Gives the node a name of the user's, which must be new.
  void name(const std::string& name);
  Value commit(decltype(Node::what) what, const Dims& dims);

 private:
  GraphData& graph_;
  std::string operation_;
  Node node_;
};

}  // namespace cudnnkit::detail
