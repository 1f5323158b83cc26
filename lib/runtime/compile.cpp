#include <algorithm>
#include <cudnnkit/error.hpp>
#include <cudnnkit/plan.hpp>

#include "backend/target_state.hpp"
#include "choose/planner.hpp"
#include "core/access.hpp"
#include "ops/subgraph.hpp"
#include "runtime/cache_state.hpp"
#include "runtime/context_state.hpp"
#include "runtime/link.hpp"
#include "runtime/log_route.hpp"

namespace cudnnkit {
namespace {

using detail::Access;
using detail::ContextState;

Plan plan_of(std::shared_ptr<detail::Executable> executable, const detail::GraphData& graph) {
  Plan plan;
  Access::executable(plan) = std::move(executable);
  Access::graph(plan) = graph.id;
  return plan;
}

}  // namespace

std::shared_ptr<detail::Executable> detail::compile_on(ContextState& state, const GraphData& graph,
                                                       const Policy& policy) {
  const Policy effective = state.with_rehearsal(policy);
  const RelaxedCapture relaxed;
  release_after_graphs();
  const auto program_within = [&](std::size_t bytes, Remedy remedy) {
    return Access::state(state.cache())
        ->program_for(state.planning_handle(), graph, Policy(effective).max_workspace(bytes),
                      state.allocator(), remedy);
  };

  std::shared_ptr<const Program> program = program_within(
      std::min(policy.max_workspace(), state.lent_bytes().value_or(policy.max_workspace())),
      Remedy::wanted);
  std::optional<std::size_t> first_refused;
  while (true) {
    auto executable = std::make_shared<Executable>(program, graph, effective, first_refused);
    try {
      if (!program->route.report.failure) state.bound_plan_for(executable);
      log_route(program->route, graph, effective);
      return executable;
    } catch (const Error& error) {
      const std::size_t refused = program->route.report.workspace;
      if (error.kind() != ErrorKind::out_of_memory || refused == 0) throw;
      if (!first_refused) first_refused = refused;
      // Halving gets to a plan that fits in few searches; the second try finds any that is leaner.
      const std::size_t most = std::min(refused - 1, state.most_memory());
      program = program_within(std::min(refused / 2, most), Remedy::unwanted);
      if (program->route.report.failure && most > refused / 2)
        program = program_within(most, Remedy::unwanted);
      if (program->route.report.failure) throw;
    }
  }
}

CompileResult try_compile(Context& context, const Graph& graph, const Policy& policy) {
  const detail::GraphData& data = detail::data_of(graph);
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  const std::shared_ptr<detail::Executable> executable = detail::compile_on(state, data, policy);
  if (executable->report().failure) return {std::nullopt, executable->report()};
  return {plan_of(executable, data), executable->report()};
}

Plan compile(Context& context, const Graph& graph, const Policy& policy) {
  CompileResult result = try_compile(context, graph, policy);
  if (!result.plan) throw Error(ErrorKind::no_route, result.report.text());
  return std::move(*result.plan);
}

Report explain(const DeviceProfile& card, const Graph& graph, const Policy& policy) {
  detail::Route route = detail::plan_route(card, detail::data_of(graph), policy);
  detail::log_route(route, detail::data_of(graph), policy, &card);
  return std::move(route.report);
}

Plan compile(Context& context, const backend::OperationGraph& graph, const Policy& policy) {
  return compile(context, detail::graph_of(graph), policy);
}

CompileResult try_compile(Context& context, const backend::OperationGraph& graph,
                          const Policy& policy) {
  return try_compile(context, detail::graph_of(graph), policy);
}

Report explain(const DeviceProfile& card, const backend::OperationGraph& graph,
               const Policy& policy) {
  return explain(card, detail::graph_of(graph), policy);
}

Plan detail::link_route(Context& context, const GraphData& graph, Route route,
                        const Policy& policy) {
  if (route.report.failure) throw Error(ErrorKind::no_route, route.report.text());
  ContextState& state = state_of(context);
  const ContextState::Lock lock(state);
  GlueLoader loader({card_of(state.handle()).capability, state.with_rehearsal(policy)},
                    route.sizes);
  const auto executable = std::make_shared<Executable>(
      std::make_shared<const Program>(std::move(route), state.handle(), loader), graph, policy);
  state.bound_plan_for(executable);
  return plan_of(executable, graph);
}

}  // namespace cudnnkit
