#pragma once

#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/report.hpp>
#include <optional>
#include <vector>

#include "graph/task.hpp"

namespace cudnnkit::detail {

// One launch.
struct Step {
  Task task;
  // Empty for glue. Its tensors have the ids 1, 2, ... in the order of `tensors_of(task)`.
  std::optional<backend::ExecutionPlan> plan;
  // Where the engine's own workspace starts. Every temporary that is live lies below it.
  std::size_t scratch_offset = 0;

  std::size_t scratch_bytes() const { return plan ? plan->workspace_size() : 0; }
};

// The steps that compute a graph. A step whose outputs are all derived need run only once.
struct Route {
  Buffers buffers;
  std::vector<Step> steps;
  std::size_t workspace_bytes = 0;
  std::size_t derived_bytes = 0;
  // With no route, `report.failure` is set and there are no steps.
  Report report;
  // Whether a condition that may pass shaped it: an engine lost to a failure that says nothing of
  // the problem, or too little memory to tune. Such a route, or the lack of one, is neither cached
  // nor stored.
  bool provisional = false;
  // There is no route because no card could hold the problem, so no policy would help.
  bool too_large = false;
};

// What a cuDNN step binds: each read, even of the same window twice, then what it stores.
std::vector<Ref> tensors_of(const Task& task);

}  // namespace cudnnkit::detail
