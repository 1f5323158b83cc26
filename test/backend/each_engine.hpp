#pragma once

#include <doctest/doctest.h>

#include <cudnnkit/backend.hpp>

#include "backend/against_reference.hpp"
#include "backend/catalogue.hpp"
#include "backend/problems.hpp"
#include "core/text.hpp"
#include "engines/engine_rules.hpp"
#include "ops/subgraph.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::test {

// One plan for each engine that the rules allow for finite numbers of usual sizes.
inline std::vector<backend::ExecutionPlan> plan_of_each_engine(const backend::OperationGraph& graph,
                                                               Policy policy = {}) {
  policy.allow(EngineNote::inexact).allow(EngineNote::hidden_keys);
  std::vector<backend::ExecutionPlan> plans;
  try {
    while (true) {
      plans.push_back(backend::first_plan(graph, policy));
      policy.ban({detail::facts_of(graph).leader, plans.back().config().engine().index()});
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_route) throw;
    if (plans.empty()) MESSAGE(std::string(error.what()));
  }
  return plans;
}

// Whether this is the card and at least the cuDNN on which a sample's engine was seen.
inline bool promises_engines(const backend::Target& target) {
  return target.compute_capability().major == 9 &&
         !(detail::cudnn_version() < detail::Version{9, 19, 0});
}

// Every engine's plan. With none, the test is skipped unless this card is known to have one.
inline std::vector<backend::ExecutionPlan> plans_of(const backend::OperationGraph& graph,
                                                    const std::string& what) {
  std::vector<backend::ExecutionPlan> plans = plan_of_each_engine(graph);
  if (promises_engines(graph.target())) CHECK_MESSAGE(!plans.empty(), what);
  if (plans.empty()) report_skipped(what + " has no engine here");
  return plans;
}

// Runs each sample on every engine as given, then through `compile` on this card's route and on a
// V100's. All are compared with the CPU.
inline void check_samples(const std::vector<Sample>& samples) {
  Context context;
  const backend::Handle handle = backend::Handle::borrow(context.raw());
  for (const Sample& sample : samples) {
    INFO(sample.name);
    const backend::OperationGraph graph = graph_of(handle, sample.build());
    const Graph twin = detail::graph_of(graph);
    const std::vector<backend::ExecutionPlan> plans = plan_of_each_engine(graph);
    if (sample.on_hopper == Sample::OnHopper::engine && promises_engines(handle))
      CHECK(!plans.empty());
    for (const backend::ExecutionPlan& plan : plans) expect_right(plan, twin);
    checked(context, twin);
    checked(context, twin, Policy{}.route_for(DeviceProfile::named("v100")));
  }
}

}  // namespace cudnnkit::test
