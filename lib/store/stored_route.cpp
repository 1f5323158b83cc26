#include "store/stored_route.hpp"

#include <algorithm>
#include <cudnnkit/error.hpp>

#include "choose/engine_finder.hpp"
#include "cublas/matmul.hpp"
#include "engines/engine_rules.hpp"
#include "engines/launch.hpp"
#include "ops/subgraph.hpp"
#include "plan/assemble.hpp"
#include "plan/launches.hpp"
#include "plan/to_backend.hpp"
#include "plan/warnings.hpp"
#include "store/superseded.hpp"

namespace cudnnkit::detail {
namespace {

bool is_refusal(const Error& error) {
  return error.kind() == ErrorKind::library_call || error.kind() == ErrorKind::invalid_problem ||
         error.kind() == ErrorKind::invalid_use;
}

// The ids of its tensors may differ in the next process, which cuDNN's own text for a plan does not
// allow for.
bool has_passing_ids(const Region& region) { return needs_engine(region.head().family()); }

std::optional<backend::ExecutionPlan> rebuild(const backend::OperationGraph& graph,
                                              const Region& region, const StoredEngine& stored,
                                              const Policy& policy) {
  backend::EngineConfigBuilder builder(backend::EngineBuilder(graph, stored.index).build());
  for (const backend::KnobChoice& knob : stored.knobs) builder.knob(knob.type, knob.value);
  const backend::EngineConfig config = builder.build();
  if (objection(facts_of(graph), facts_of(config), policy)) return std::nullopt;
  try {
    if (!stored.plan_json.empty())
      return has_passing_ids(region) ? backend::plan_from_json(graph, stored.plan_json)
                                     : restore_plan(config, stored.plan_json);
  } catch (const Error& error) {
    // If cuDNN refuses what it saved, compiling again still keeps the tuned choice.
    if (!is_refusal(error)) throw;
  }
  return backend::ExecutionPlanBuilder(config).build();
}

}  // namespace

bool holds_together(const StoredRoute& stored) {
  const Route& route = stored.route;
  const auto is_malformed = [&](const Step& step) {
    return verify(step.region, route.buffers) || (step.cublas && !cublas_form(step.region));
  };
  if (stored.engines.size() != route.steps.size() ||
      std::any_of(route.steps.begin(), route.steps.end(), is_malformed))
    return false;
  const auto may_share = [&](std::size_t i) {
    return !stored.engines[i] && may_share_launch(route.steps[i]);
  };
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    if (route.steps[i].launch != StepLaunch::own && (i == 0 || !may_share(i - 1) || !may_share(i)))
      return false;
  }
  return true;
}

bool attach_subgraphs(Route& route, const GraphData& graph) {
  for (Step& step : route.steps) {
    Node& node = step.region.nodes.front();
    if (node.as<Subgraph>() == nullptr) continue;
    const auto number = static_cast<std::size_t>(node.get<Subgraph>().number);
    if (number >= graph.held.size()) return false;
    const Node& whole = graph.held[number].whole;
    if (whole.inputs.size() != node.inputs.size() || whole.outputs.size() != node.outputs.size())
      return false;
    node.op = whole.op;
  }
  return true;
}

StoredRoute to_stored(const Route& route, const GlueCode& glue) {
  StoredRoute stored{route, {}, glue_identity(), glue, current_revision};
  for (Step& step : stored.route.steps) {
    std::optional<StoredEngine>& engine = stored.engines.emplace_back();
    if (!step.plan) continue;
    const EngineFacts facts = facts_of(step.plan->config());
    engine = {facts.index, facts.knobs, {}, step.scratch_bytes()};
    try {
      if (facts.compiles_at_run_time())
        engine->plan_json =
            has_passing_ids(step.region) ? step.plan->json() : save_plan(*step.plan);
    } catch (const Error& error) {
      // Not every engine can be saved. Its number and knobs still spare the search.
      if (!is_refusal(error)) throw;
    }
    step.plan.reset();
  }
  return stored;
}

std::optional<Route> from_stored(const backend::Target& target, const StoredRoute& stored,
                                 const Policy& policy) {
  Route route = stored.route;
  route.report.steps.clear();
  route.sizes = policy.sizes();
  route.report.workspace = route.workspace_bytes + route.cached_bytes;
  try {
    for (std::size_t i = 0; i < route.steps.size(); ++i) {
      Step& step = route.steps[i];
      if (const std::optional<StoredEngine>& engine = stored.engines[i]) {
        if (unfit_for_cudnn(step.region)) return std::nullopt;
        step.plan = rebuild(cudnn_graph_of(target, step.region, route.buffers), step.region,
                            *engine, policy_for(step.region, policy));
        if (!step.plan || step.scratch_bytes() > engine->room) return std::nullopt;
        // An entry that does not warn of a deviation took the engine by choice, not as a last
        // resort.
        const std::vector<std::string>& warnings = route.report.warnings;
        const std::optional<std::string> warning = deviation_warning(step);
        if (warning && (!may_resort_to_inexact(policy) ||
                        std::count(warnings.begin(), warnings.end(), *warning) == 0))
          return std::nullopt;
      } else if (step.cublas &&
                 unfit_for_cublas(cublas_form(step.region).value(), target.compute_capability())) {
        return std::nullopt;
      }
      route.report.steps.push_back(describe(step, route.buffers));
    }
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    return std::nullopt;
  }
  return route;
}

}  // namespace cudnnkit::detail
