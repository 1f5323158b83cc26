#pragma once

#include <cudnnkit/allocator.hpp>
#include <mutex>

#include "check/check_engine.hpp"
#include "check/verdict.hpp"
#include "choose/planner.hpp"
#include "core/lru.hpp"
#include "driver/versions.hpp"
#include "exec/linked_step.hpp"

namespace cudnnkit::detail {

// Whether this library's GPU tests have run on such a card with such a cuDNN.
bool is_tested(ComputeCapability card, Version cudnn);

// Whether the policy asks for this plan of a live card to be checked.
bool needs_self_check(const backend::ExecutionPlan& plan, const Policy& policy);

// An engine is spared the values that the user has accepted it to get wrong.
Extremes extremes_for(const backend::ExecutionPlan& plan, const Policy& policy);

// What the self-check has found of each runner on each problem. Threads may share it.
using Verdicts = SharedLru<Verdict>;

// Checks the steps of one graph's routes on a live card, as far as the policy asks.
class SelfChecker {
 public:
  SelfChecker(const backend::Handle& handle, const Policy& policy,
              std::shared_ptr<Allocator> allocator, Verdicts& verdicts, GlueLoader& loader)
      : handle_(handle),
        policy_(policy),
        allocator_(std::move(allocator)),
        verdicts_(verdicts),
        loader_(loader) {}

  bool is_due(const Step& step) const;
  // Checks the steps that are due, and writes the outcome into the route. False if a runner
  // failed, which `plan` then avoids.
  bool passes(Route& route);
  // Plans again until no runner fails.
  Route plan(const GraphData& graph, Race* race, Remedy remedy);

 private:
  // Empty if the check must wait, for memory or for the end of a capture.
  std::optional<Verdict> verdict_on(const Step& step, const Buffers& buffers);
  std::optional<Verdict> verdict_on_engine(const Step& step, const Buffers& buffers);
  void note_failure(const Step& step, const Report::Step& described, const std::string& symptom);

  const backend::Handle& handle_;
  const Policy& policy_;
  std::shared_ptr<Allocator> allocator_;
  Verdicts& verdicts_;
  GlueLoader& loader_;
  FailuresByRegion failures_;
  std::vector<Report::FailedEngine> failed_engines_;
  std::vector<std::string> warnings_;
};

}  // namespace cudnnkit::detail
