#pragma once

#include "plan/search.hpp"

namespace cudnnkit::detail {

// The route made of these steps: only the buffers that they or the caller use, derived buffers
// given their places, the memory totals, and the report's steps.
Route assemble_route(Solution solution, const Buffers& buffers);

// Calls `visit` on every window of the task.
template <class TaskType, class Visit>
void for_each_ref(TaskType& task, const Visit& visit) {
  for (auto& op : task.ops) {
    for (auto& input : op.inputs) visit(input);
    visit(op.output);
  }
}

// The end of the workspace that the steps use.
std::size_t workspace_of(const std::vector<Step>& steps);
// Whether the step's results come from constants alone.
bool runs_once(const Step& step);
Report::Step describe(const Step& step, const Buffers& buffers);

// What the report must say of a step whose engine deviates; empty if it does not.
std::optional<std::string> deviation_warning(const Step& step);

}  // namespace cudnnkit::detail
