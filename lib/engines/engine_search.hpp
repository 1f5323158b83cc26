#pragma once

#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/error.hpp>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {

enum class SlowEngines { last_resort, refused };
enum class Deviations { last_resort, refused };
enum class Breadth {
  // The precompiled engines, with their default knobs. That saves the time of the heuristics.
  by_number,
  quick,
  tuning
};
enum class Reasons { brief, from_cudnn_log };

// The engines that failed the self-check on one problem, each with what was seen.
using Failures = std::map<std::int64_t, std::string>;

struct EngineRequest {
  Policy policy;
  SlowEngines slow_engines = SlowEngines::last_resort;
  Breadth breadth = Breadth::quick;
  Reasons reasons = Reasons::brief;
  backend::HeuristicMode first_heuristic = backend::HeuristicMode::a;
  Deviations deviations = Deviations::last_resort;
  // A kernel that was compiled for this profile could not be loaded, so no other is compiled.
  bool cannot_load_kernels = false;
  Failures failures{};
  // Precompiled engines with this note go before those of the heuristics, unless they want over
  // 1 GiB of workspace.
  std::optional<cudnnBackendNumericalNote_t> preferred_note{};
};

// Hands out the plans of a graph that meet a request, best first, and keeps why the rest lost.
class EngineSearch {
 public:
  EngineSearch(const backend::OperationGraph& graph, EngineRequest request);

  // Throws only for a failure that another engine cannot mend, such as a device fault.
  std::optional<backend::ExecutionPlan> next();

  // One line, with the engines that share a reason grouped.
  std::string refusals() const;
  // Whether an engine was lost to a failure that may not happen again.
  bool had_transient_failure() const { return had_transient_failure_; }
  // Whether an engine was lost to the workspace cap.
  bool was_capped() const { return was_capped_; }
  bool cannot_load_kernels() const { return request_.cannot_load_kernels; }

 private:
  // Earlier goes first; cuDNN's order holds within a rank.
  enum class Rank {
    preferred,
    usual,
    poor_fit,
    off_tensor_cores,
    slow_to_compile,
    deviating,
    slow
  };
  struct Candidate {
    backend::EngineConfig config;
    EngineFacts facts;
    Rank rank;
  };
  struct Refusal {
    std::string reason;
    std::set<std::int64_t> engines;
  };

  bool list_more();
  void list(backend::HeuristicMode mode);
  std::vector<backend::EngineConfig> ask_heuristics(backend::HeuristicMode mode);
  void add_pinned();
  void add_engine(std::int64_t index, std::optional<cudnnBackendNumericalNote_t> needed = {});
  bool add_unlisted();
  void consider(const backend::EngineConfig& config);
  Rank rank(const EngineFacts& engine) const;
  // Whether it is slow enough to be worth a second opinion.
  bool is_doubtful(const Candidate& candidate) const;
  void refuse(std::optional<std::int64_t> engine, const std::string& reason);
  void refuse(std::optional<std::int64_t> engine, const Error& error);

  backend::OperationGraph graph_;
  EngineRequest request_;
  GraphFacts facts_;
  std::vector<backend::HeuristicMode> modes_;  // Still to ask, last first.
  std::int64_t next_unlisted_ = 0;
  std::vector<Candidate> waiting_;
  std::set<std::string> seen_;
  std::vector<Refusal> refusals_;
  bool had_transient_failure_ = false;
  bool was_capped_ = false;
  // The heuristic to ask, once, if the best that the first one lists is known to be slow.
  std::optional<backend::HeuristicMode> second_opinion_;
};

// cuDNN's status and text from an error, without the list of attributes before them.
std::string brief_reason(const Error& error);
// "tile_size=2 stages=3".
std::string knobs_text(const std::vector<backend::KnobChoice>& knobs);

}  // namespace cudnnkit::detail
