#include "choose/as_given.hpp"

#include "core/text.hpp"

namespace cudnnkit::detail {

Refusal why_not_as_given(const Region& region, const Buffers& buffers, std::size_t top,
                         EngineFinder& engines) {
  if (top > engines.policy().max_workspace())
    return "its tensors alone need more than the workspace cap";
  const Policy& policy = engines.policy();
  Latitude latitude;
  // The parts of a norm or an attention need glue.
  if (policy.allows(EngineNote::inexact) ||
      (region.head().composite && policy.forbids(Feature::glue)))
    latitude.deviations = Deviations::last_resort;
  const EngineFinder::Answer answer = engines.find(region, buffers, latitude, top);
  if (!answer.plan) return answer.reason;
  const EngineFacts engine = facts_of(answer.plan->config());
  GraphFacts graph = facts_of(answer.plan->config().graph());
  graph.allows_tf32 = policy.precision() == Precision::tf32;
  if (!is_slow(graph, engine)) return std::nullopt;
  return cat("engine ", engine.index, " should be far slower than another kind at this size");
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
