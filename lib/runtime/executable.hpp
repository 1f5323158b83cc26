#pragma once

#include "graph/graph_data.hpp"
#include "plan/program.hpp"

namespace cudnnkit::detail {

// An input, scalar or output, as the caller must bind it.
struct Slot {
  std::string name;
  BufferId buffer = 0;
  Role role = Role::user;
  Dims dims;
  Placement placement;
  bool written = false;
};

// What a Plan's copies share. Each compile makes its own, even when the program comes from a
// cache, since what was packed from one plan's constants says nothing of another's.
class Executable {
 public:
  Executable(std::shared_ptr<const Program> program, const GraphData& graph);

  const Program& program() const { return *program_; }
  // In the order in which the graph declared them.
  const std::vector<Slot>& slots() const { return slots_; }
  // Empty for a node that is not bound.
  std::optional<std::size_t> slot_of(NodeId node) const {
    return node < slot_of_node_.size() ? slot_of_node_[node] : std::nullopt;
  }

 private:
  std::shared_ptr<const Program> program_;
  std::vector<Slot> slots_;
  std::vector<std::optional<std::size_t>> slot_of_node_;
};

}  // namespace cudnnkit::detail
