#pragma once

#include <vector>

#include "choose/engine_finder.hpp"
#include "plan/assemble.hpp"
#include "plan/memory.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// The route as it is, then once for each other engine that the rules allow for one of its cuDNN
// steps. The race may pick any of these, and so may another card's heuristics.
inline std::vector<Route> with_every_engine(const Route& route, const Policy& policy,
                                            Deviations deviations = Deviations::refused) {
  const Latitude latitude{Latitude::Engines::any, deviations};
  std::vector<Route> routes{route};
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    const Step& step = route.steps[i];
    if (!step.plan) continue;
    const backend::OperationGraph& graph = step.plan->config().graph();
    Policy unseen = policy;
    for (auto plan = step.plan; plan;) {
      unseen.ban({step.kind().value(), plan->config().engine().index()});
      plan = EngineFinder(graph.target(), unseen, Reasons::brief)
                 .find(step.region, route.buffers, latitude, step.scratch_offset)
                 .plan;
      if (!plan) break;
      Route& other = routes.emplace_back(route);
      other.steps[i].plan = plan;
      other.steps[i].scratch_offset = round_up(route.workspace_bytes, workspace_alignment);
      other.workspace_bytes = workspace_of(other.steps, other.buffers);
      other.report.steps[i] = describe(other.steps[i], other.buffers);
    }
  }
  return routes;
}

}  // namespace cudnnkit::detail
