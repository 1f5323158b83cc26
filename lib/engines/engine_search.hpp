#pragma once

#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/error.hpp>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engines/engine_rules.hpp"

namespace cudnnkit::detail {

enum class Deviations { last_resort, refused };
enum class Breadth {
  // The precompiled engines, with their default knobs. That saves the time of the heuristics.
  by_number,
  listed,      // Those of heuristic A, and then those of the fallback list.
  transforms,  // Only the FFT and Winograd engines, which those lists seldom have.
  tuning,      // The listed ones, and then the settings that no heuristic lists.
};
enum class Reasons { brief, from_cudnn_log };

// The engines that failed the self-check on one problem, each with what was seen.
using Failures = std::map<std::int64_t, std::string>;

// An engine with its knobs, which is enough to build its plan again.
struct EngineSetting {
  std::int64_t index = 0;
  std::vector<backend::KnobChoice> knobs;
};

struct EngineRequest {
  Policy policy;
  Breadth breadth = Breadth::listed;
  Reasons reasons = Reasons::brief;
  Deviations deviations = Deviations::last_resort;
  // A kernel that was compiled for this profile could not be loaded, so no other is compiled.
  bool cannot_load_kernels = false;
  Failures failures{};
  std::optional<EngineSetting> only{};  // If set, nothing else is considered.
};

// Hands out the plans of a graph that meet a request, best first, and keeps why the rest lost.
class EngineSearch {
 public:
  EngineSearch(const backend::OperationGraph& graph, EngineRequest request);

  // Engines that are not `wanted` are dropped before their plans are built. Throws only for a
  // failure that another engine cannot mend, such as a device fault.
  using Wanted = std::function<bool(const GraphFacts&, const EngineFacts&)>;
  std::optional<backend::ExecutionPlan> next(const Wanted& wanted = {});

  // One line, with the engines that share a reason grouped.
  std::string refusals() const;
  // Whether an engine was lost to a failure that may not happen again.
  bool had_transient_failure() const { return had_transient_failure_; }
  // Whether an engine was lost to the workspace cap.
  bool was_capped() const { return was_capped_; }
  bool cannot_load_kernels() const { return request_.cannot_load_kernels; }

 private:
  // Earlier goes first. cuDNN's order holds within a rank, but slow engines go by the roofline.
  enum class Rank { usual, slow_to_compile, deviating, slow };
  struct Candidate {
    backend::EngineConfig config;
    EngineFacts facts;
    std::pair<Rank, double> place;
  };
  struct Refusal {
    std::string reason;
    std::set<std::int64_t> engines;
  };

  bool list_more();
  void list(backend::HeuristicMode mode);
  std::vector<backend::EngineConfig> ask_heuristics(backend::HeuristicMode mode);
  void add_pinned();
  void add_setting(const EngineSetting& setting);
  void add_engine(std::int64_t index);

  void consider(const backend::EngineConfig& config);
  std::pair<Rank, double> place_of(const EngineFacts& engine) const;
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
};

// Whether the roofline expects another kind of engine to be far faster on a large convolution.
bool is_slow(const GraphFacts& graph, const EngineFacts& engine);

// Throws device_fault, with the way to avoid the engine. `when` is such as "in its self-check".
[[noreturn]] void fail_on_faulting_engine(EngineId engine, const char* when, const Error& error);

// cuDNN's status and text from an error, without the list of attributes before them.
std::string brief_reason(const Error& error);
// "tile_size=2 stages=3".
std::string knobs_text(const std::vector<backend::KnobChoice>& knobs);

}  // namespace cudnnkit::detail
