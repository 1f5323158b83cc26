#include "plan/as_given.hpp"

#include "core/text.hpp"
#include "engines/engine_speed.hpp"

namespace cudnnkit::detail {

Refusal why_not_as_given(const Region& region, const Buffers& buffers, std::size_t top,
                         EngineFinder& engines) {
  if (top > engines.policy().max_workspace())
    return "its tensors alone need more than the workspace cap";
  const Policy& policy = engines.policy();
  SearchPass pass;
  // The parts of a norm or an attention need glue.
  if (policy.allows(EngineNote::inexact) ||
      (region.head().composite && policy.forbids(Feature::glue)))
    pass.deviations = Deviations::last_resort;
  const EngineFinder::Answer answer = engines.find(region, buffers, pass, top);
  if (!answer.plan) return answer.reason;
  const EngineFacts engine = facts_of(answer.plan->config());
  const Refusal slow = slowness(facts_of(answer.plan->config().graph()), engine);
  return slow ? cat("engine ", engine.index, ": ", *slow) : slow;
}

std::string lack_of_fallback(const Subgraph& subgraph, const backend::Target& target) {
  const std::optional<std::string> needs =
      requirement_of(facts_of(graph_for(target, subgraph.body->recipe)));
  return cat(
      "It has no fallback, because ", subgraph.body->lack, ". ",
      needs.value_or(
          "Compare its types, layouts and pattern with cuDNN's documentation of that operation."));
}

}  // namespace cudnnkit::detail
