#include "contender.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"
#include "engines/engine_search.hpp"
#include "runtime/link.hpp"
#include "single_graph.hpp"

namespace cudnnkit::bench {
namespace {

enum class Call { raw, through_builders };

// `nodes` gives the graph node of the tensors with the ids 1, 2, ...
Contender executing(Arena& arena, const backend::ExecutionPlan& plan,
                    const std::vector<detail::BufferId>& nodes, Call call) {
  const std::shared_ptr<void> workspace = device_memory(plan.workspace_size());
  const auto bind = [=, handle = arena.handle](const Pointers& pointers, const Scalars&) -> Run {
    backend::VariantPackBuilder builder(plan);
    for (const backend::Tensor& tensor : plan.config().graph().bound_tensors()) {
      builder.bind(tensor, pointers[nodes.at(tensor.id() - 1)]);
    }
    const auto pack = builder.workspace(workspace.get(), plan.workspace_size()).build();
    if (call == Call::through_builders) return [=] { backend::execute(handle, pack); };
    return [pack, raw_handle = handle.raw(), raw_plan = plan.raw(), raw_pack = pack.raw()] {
      detail::require(cudnnBackendExecute(raw_handle, raw_plan, raw_pack), "cudnnBackendExecute");
    };
  };
  const detail::EngineFacts engine = detail::facts_of(plan.config());
  return {bind, detail::cat("engine ", engine.index, " ", detail::knobs_text(engine.knobs),
                            engine.compiles_at_run_time() ? ", compiled at run time" : "")};
}

std::vector<detail::BufferId> nodes_of(const Problem& problem) {
  std::vector<detail::BufferId> nodes;
  for (const PlainTensor& tensor : problem.tensors) nodes.push_back(tensor.node.value_or(0));
  return nodes;
}

}  // namespace

Contender first_heuristic_choice(Arena& arena) {
  const backend::OperationGraph graph = single_graph(arena.handle, arena.problem());
  return executing(arena, first_listed_plan(graph, arena.given.policy), nodes_of(arena.problem()),
                   Call::raw);
}

Contender through_builders(Arena& arena) {
  const backend::OperationGraph graph = single_graph(arena.handle, arena.problem());
  return executing(arena, backend::first_plan(graph, arena.given.policy), nodes_of(arena.problem()),
                   Call::through_builders);
}

Contender raw_execute_of_untuned(Arena& arena) {
  const Plan plan = compile(arena.context, arena.given.graph, arena.given.policy);
  const detail::Route& route = detail::route_of(plan);
  if (route.steps.size() != 1 || !route.steps[0].plan) {
    detail::fail(ErrorKind::no_route, "the route is not one cuDNN plan");
  }
  std::vector<detail::BufferId> nodes;
  for (const detail::TensorView& tensor : detail::tensors_of(route.steps[0].region)) {
    nodes.push_back(route.buffers[tensor.buffer].binding);
  }
  return executing(arena, *route.steps[0].plan, nodes, Call::raw);
}

}  // namespace cudnnkit::bench
