#pragma once

#include <cudnnkit/allocator.hpp>
#include <mutex>

#include "check/verdict.hpp"
#include "core/lru.hpp"
#include "driver/versions.hpp"
#include "plan/planner.hpp"

namespace cudnnkit::detail {

// Whether this library's GPU tests have run on such a card with such a cuDNN.
bool is_tested(ComputeCapability card, Version cudnn);

// Whether the policy asks for this plan of a live card to be checked.
bool needs_self_check(const backend::ExecutionPlan& plan, const Policy& policy);

// What the self-check has found of each engine on each problem. Threads may share it.
class Verdicts {
 public:
  std::optional<Verdict> find(const std::string& key);
  void remember(std::string key, const Verdict& verdict);

 private:
  std::mutex mutex_;
  Lru<Verdict> verdicts_{4096};
};

// Checks the cuDNN steps of one graph's routes on a live card, as far as the policy asks.
class SelfChecker {
 public:
  SelfChecker(const backend::Handle& handle, const Policy& policy,
              std::shared_ptr<Allocator> allocator, Verdicts& verdicts)
      : handle_(handle), policy_(policy), allocator_(std::move(allocator)), verdicts_(verdicts) {}

  bool is_due(const Step& step) const;
  // Checks the steps that are due, and writes the outcome into the route. False if an engine
  // failed, which `plan` then avoids.
  bool passes(Route& route);
  // Plans again until no engine fails.
  Route plan(const GraphData& graph, const Tune& tune, Remedy remedy = Remedy::wanted);

 private:
  // Empty if the check must wait, for memory or for the end of a capture.
  std::optional<Verdict> verdict_on(const Step& step, const Buffers& buffers);
  void note_failure(const Step& step, const Report::Step& described, const std::string& symptom);
  Route first_that_passes(const GraphData& graph, const Tune& tune, Remedy remedy);

  const backend::Handle& handle_;
  const Policy& policy_;
  std::shared_ptr<Allocator> allocator_;
  Verdicts& verdicts_;
  FailuresByRegion failures_;
  std::vector<Report::FailedEngine> failed_engines_;
};

}  // namespace cudnnkit::detail
