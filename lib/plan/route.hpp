#pragma once

#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/report.hpp>
#include <optional>
#include <vector>

#include "cublas/form.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// A step that runs once computes from constants alone. If they are bound in a run, so is it run.
enum class Frequency { every_run, once };
const std::vector<std::string>& names_of(Frequency);

// What the self-check has made of a step's runner. One that fails is in no route.
enum class Checked {
  not_yet,
  passed,
  impossible,
  wanted,  // Even on a tested card, since the race chose it or could not launch it.
};
const std::vector<std::string>& names_of(Checked);

// A matmul that cuBLASLt runs. Its kernel is chosen when the step is loaded.
struct CublasCall {
  std::size_t workspace_bytes = 0;                   // What its first choice needs.
  CublasKernel kernel = CublasKernel::first_choice;  // Not stored.
};

// Steps that share a launch are pointwise glue, and do not depend on each other.
enum class StepLaunch { own, with_previous };
const std::vector<std::string>& names_of(StepLaunch);

// One kernel, or a part of one.
struct Step {
  Region region;
  // Empty unless cuDNN runs it. Its graph's bound tensors are those of `tensors_of(region)`, in
  // that order.
  std::optional<backend::ExecutionPlan> plan;
  // Where the engine's own workspace starts.
  std::size_t scratch_offset = 0;
  Frequency frequency = Frequency::every_run;
  std::optional<CublasCall> cublas{};
  Checked checked = Checked::not_yet;
  StepLaunch launch = StepLaunch::own;
  std::string layer{};

  bool is_glue() const { return !plan && !cublas; }
  std::size_t scratch_bytes() const {
    return plan ? plan->workspace_size() : cublas.value_or(CublasCall{}).workspace_bytes;
  }
  Report::Runner runner() const {
    return plan ? Report::Runner::cudnn : cublas ? Report::Runner::cublas : Report::Runner::glue;
  }
  // The operation that its engine's number belongs to; empty if it has no engine.
  std::optional<OperationKind> kind() const;
};

// The steps that compute one region.
struct Solution {
  std::vector<Step> steps;
  std::vector<Report::Decision> rewrites;
  std::string name{};  // Its fallbacks, such as "split fusion > cuBLASLt".

  void append(const Solution& part) {
    steps.insert(steps.end(), part.steps.begin(), part.steps.end());
    rewrites.insert(rewrites.end(), part.rewrites.begin(), part.rewrites.end());
  }
};

// The steps that compute a graph.
struct Route {
  Buffers buffers;
  std::vector<Step> steps;
  std::size_t workspace_bytes = 0;
  std::size_t cached_bytes = 0;
  // Whether its glue is compiled for these very sizes.
  Sizes sizes = Sizes::fixed;
  // With no route, `report.failure` is set and there are no steps.
  Report report;
  // Whether a condition that may pass shaped it: an engine lost to a failure that says nothing of
  // the problem, or too little memory to tune. Such a route, or the lack of one, is neither cached
  // nor stored.
  bool provisional = false;
  // Some region could not be raced, so the next process should not inherit this route.
  bool missed_race = false;
  // There is no route because no card could hold the problem, so no policy would help.
  bool too_large = false;
  // What to say if there is no route under any policy, where the cause is known.
  std::optional<std::string> last_advice;
};

// What a cuDNN step binds: each read, even of the same window twice, then what it stores.
std::vector<TensorView> tensors_of(const Region& region);

}  // namespace cudnnkit::detail
