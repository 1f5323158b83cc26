#pragma once

#include <vector>

#include "choose/engine_finder.hpp"
#include "plan/assemble.hpp"
#include "plan/memory.hpp"
#include "plan/route.hpp"

namespace cudnnkit::test {

// The route as it is, then once for each other engine that the rules allow for one of its cuDNN
// steps. The race may pick any of these, and so may another card's heuristics.
inline std::vector<detail::Route> with_every_engine(
    const detail::Route& route, const Policy& policy,
    detail::Deviations deviations = detail::Deviations::refused) {
  const detail::Latitude latitude{detail::Latitude::Engines::any, deviations};
  std::vector<detail::Route> routes{route};
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    const detail::Step& step = route.steps[i];
    if (!step.plan) continue;
    const backend::OperationGraph& graph = step.plan->config().graph();
    Policy unseen = policy;
    for (auto plan = step.plan; plan;) {
      unseen.ban({step.kind().value(), plan->config().engine().index()});
      plan = detail::EngineFinder(graph.target(), unseen, detail::Reasons::brief)
                 .find(step.region, route.buffers, latitude, step.scratch_offset)
                 .plan;
      if (!plan) break;
      detail::Route& other = routes.emplace_back(route);
      other.steps[i].plan = plan;
      other.steps[i].scratch_offset =
          detail::round_up(route.workspace_bytes, detail::workspace_alignment);
      other.workspace_bytes = detail::workspace_of(other.steps, other.buffers);
      other.report.steps[i] = detail::describe(other.steps[i], other.buffers);
    }
  }
  return routes;
}

}  // namespace cudnnkit::test
