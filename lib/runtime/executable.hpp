#pragma once

#include <atomic>
#include <cudnnkit/plan.hpp>
#include <unordered_map>

#include "exec/program.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {

// An input, scalar or output, and its buffer in the route.
struct Slot : PlanTensor {
  BufferId buffer = 0;

  // The sizes of a ragged or bit-packed tensor overstate its memory.
  bool has_known_extent = true;

  bool is_written() const { return use == Use::updated || use == Use::output; }
};

// What a Plan's copies share. Each compile makes its own, even when the program comes from a
// cache, since what was packed from one plan's constants says nothing of another's.
class Executable {
 public:
  // `refused_bytes` is the memory that a better route was refused, if one was.
  Executable(std::shared_ptr<const Program> program, const GraphData& graph, Launching launching,
             std::optional<std::size_t> refused_bytes = std::nullopt);

  const Program& program() const { return *program_; }
  // The route's, with the warnings of this very graph and compile.
  const Report& report() const { return report_; }
  // Whether compiling again may give a better plan.
  bool provisional() const { return provisional_; }
  Launching launching() const { return launching_; }

  void refresh_constants() { ++refreshes_; }
  std::uint64_t refreshes() const { return refreshes_; }

  // In the order in which the graph declared them.
  const std::vector<Slot>& slots() const { return slots_; }
  // Both are empty for a value that is not bound.
  std::optional<std::size_t> slot_of(BufferId value) const {
    return value < slot_of_value_.size() ? slot_of_value_[value] : std::nullopt;
  }
  std::optional<std::size_t> slot_named(const std::string& name) const;
  // By the descriptor of a tensor of the builders.
  std::optional<std::size_t> slot_of_tensor(const void* descriptor) const;

 private:
  std::shared_ptr<const Program> program_;
  Report report_;
  bool provisional_;
  Launching launching_;
  std::atomic<std::uint64_t> refreshes_{0};
  std::vector<Slot> slots_;
  // The tensors are held, so that no other descriptor gets one of their addresses.
  std::unordered_map<const void*, std::pair<backend::Tensor, std::size_t>> slot_of_tensor_;
  std::vector<std::optional<std::size_t>> slot_of_value_;
  std::unordered_map<std::string, std::size_t> slot_of_name_;
};

// The route's report, with the graph's own warnings first.
Report report_for(const GraphData& graph, const Route& route);

}  // namespace cudnnkit::detail
