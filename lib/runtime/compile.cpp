#include <algorithm>
#include <cudnnkit/error.hpp>
#include <cudnnkit/plan.hpp>

#include "backend/target_state.hpp"
#include "core/access.hpp"
#include "ops/subgraph.hpp"
#include "plan/planner.hpp"
#include "runtime/context_state.hpp"
#include "runtime/link.hpp"
#include "store/cache_state.hpp"

namespace cudnnkit {
namespace {

using detail::Access;
using detail::ContextState;
using ProgramPointer = std::shared_ptr<const detail::Program>;

Plan reserved_plan(ContextState& state, const detail::GraphData& graph, ProgramPointer program,
                   Launching launching, std::optional<std::size_t> refused_bytes = std::nullopt) {
  Plan plan;
  Access::executable(plan) =
      std::make_shared<detail::Executable>(std::move(program), graph, launching, refused_bytes);
  Access::graph(plan) = graph.id;
  state.bound_plan_for(Access::executable(plan));
  return plan;
}

}  // namespace

CompileResult try_compile(Context& context, const Graph& graph, const Policy& policy) {
  const detail::GraphData& data = detail::data_of(graph);
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  const auto program_within = [&](std::size_t bytes) {
    return Access::state(state.cache())
        ->program_for(state.planning_handle(), data, Policy(policy).max_workspace(bytes),
                      state.allocator());
  };

  ProgramPointer program = program_within(
      std::min(policy.max_workspace(), state.lent_bytes().value_or(policy.max_workspace())));
  if (program->route.report.failure) return {std::nullopt, report_for(data, program->route)};
  std::optional<std::size_t> first_refused;
  while (true) {
    try {
      const Plan plan = reserved_plan(state, data, program, policy.launching(), first_refused);
      return {plan, plan.report()};
    } catch (const Error& error) {
      // Halving gets to a plan that fits in few searches; the second try finds any that is leaner.
      const std::size_t refused = program->route.report.workspace;
      if (error.kind() != ErrorKind::out_of_memory || refused == 0) throw;
      if (!first_refused) first_refused = refused;
      program = program_within(refused / 2);
      if (program->route.report.failure) program = program_within(refused - 1);
      if (program->route.report.failure) throw;
    }
  }
}

Plan compile(Context& context, const Graph& graph, const Policy& policy) {
  CompileResult result = try_compile(context, graph, policy);
  if (!result.plan) throw Error(ErrorKind::no_route, result.report.text());
  return std::move(*result.plan);
}

Report explain(const DeviceProfile& card, const Graph& graph, const Policy& policy) {
  const detail::GraphData& data = detail::data_of(graph);
  return report_for(data, detail::plan_route(card, data, policy));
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

Plan detail::link_route(Context& context, const GraphData& graph, Route route) {
  if (route.report.failure) throw Error(ErrorKind::no_route, route.report.text());
  ContextState& state = state_of(context);
  const ContextState::Lock lock(state);
  GlueLoader loader(card_of(state.handle()).capability, route.sizes);
  return reserved_plan(state, graph,
                       std::make_shared<const Program>(std::move(route), state.device(), loader),
                       Launching::each_step);
}

}  // namespace cudnnkit
