#pragma once

#include <cudnnkit/plan.hpp>
#include <map>
#include <mutex>
#include <unordered_map>

#include "exec/program.hpp"
#include "graph/graph_data.hpp"
#include "runtime/derivations.hpp"

namespace cudnnkit::detail {

// An input, scalar or output, and its buffer in the route.
struct Slot : PlanTensor {
  BufferId buffer = 0;

  // The sizes of a ragged or bit-packed tensor overstate its memory.
  bool has_known_extent = true;

  std::vector<ScalarRule> rules{};

  bool is_written() const { return use == Use::updated || use == Use::output; }
};

class ContextState;

// What a Plan's copies share.
class Executable {
 public:
  // `refused_bytes` is the memory that a better route was refused, if one was.
  Executable(std::shared_ptr<const Program> program, const GraphData& graph, const Policy& policy,
             std::optional<std::size_t> refused_bytes = std::nullopt);

  const Program& program() const { return *program_; }
  // The route's, with the warnings of this very compile.
  const Report& report() const { return report_; }
  // Whether compiling again may give a better plan.
  bool provisional() const { return provisional_; }
  Launching launching() const { return launching_; }
  NonFinite non_finite() const { return non_finite_; }

  const Derivations& derivations() const { return derivations_; }
  // The same graph with no scales folded into these products, compiled on first use. Null if there
  // are none.
  std::shared_ptr<Executable> without_folds(ContextState& state,
                                            const std::set<BufferId>& products);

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
  NonFinite non_finite_;
  Launching launching_;
  Derivations derivations_;
  // What `without_folds` compiles from. They are kept only if the route has folds.
  std::optional<GraphData> graph_;
  Policy policy_;
  std::mutex variants_mutex_;
  std::map<std::set<BufferId>, std::shared_ptr<Executable>> variants_;
  std::vector<Slot> slots_;
  // The tensors are held, so that no other descriptor gets one of their addresses.
  std::unordered_map<const void*, std::pair<backend::Tensor, std::size_t>> slot_of_tensor_;
  std::vector<std::optional<std::size_t>> slot_of_value_;
  std::unordered_map<std::string, std::size_t> slot_of_name_;
};

// Finds the route, and reserves its memory on the context, which must be locked. If there is no
// route, the report of what is returned says why.
std::shared_ptr<Executable> compile_on(ContextState& state, const GraphData& graph,
                                       const Policy& policy);

}  // namespace cudnnkit::detail
