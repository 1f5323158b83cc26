#include <algorithm>
#include <cudnnkit/one_call.hpp>

#include "choose/planner.hpp"
#include "contender.hpp"
#include "core/text.hpp"
#include "route_check/captured_run.hpp"
#include "route_check/check.hpp"
#include "runtime/link.hpp"

namespace cudnnkit::bench {
namespace {

Contender compiled(Arena& arena, const Policy& policy) {
  return running(arena, compile(arena.context, arena.given.graph, policy));
}

bool is_split(const Report& report) {
  return std::any_of(report.rewrites.begin(), report.rewrites.end(),
                     [](const Report::Decision& step) { return step.name == "split fusion"; });
}

}  // namespace

Contender running(Arena& arena, const Plan& plan) {
  const auto bind = [&arena, plan](const Pointers& pointers, const Scalars& scalars) -> Run {
    return [&arena, plan,
            run = detail::LoadedRun(arena.context, arena.graph(), plan, pointers, scalars)] {
      plan.run(arena.context, run.constants, run.bindings);
    };
  };
  return {bind, plan.report().text()};
}

Contender untuned(Arena& arena) { return compiled(arena, arena.given.policy); }

Contender replayed(Arena& arena) {
  return compiled(arena, Policy(arena.given.policy).launching(Launching::cuda_graph));
}

Contender captured(Arena& arena) {
  const Plan plan = compile(arena.context, arena.given.graph, arena.given.policy);
  const auto capture = [&arena, plan](const Pointers& pointers, const Scalars& scalars) {
    const detail::LoadedRun run(arena.context, arena.graph(), plan, pointers, scalars);
    return std::make_shared<const detail::CapturedRun>(arena.context, plan, run.bindings,
                                                       run.constants);
  };
  const auto bind = [&arena, capture](const Pointers& pointers, const Scalars& scalars) -> Run {
    return [&arena, run = capture(pointers, scalars)] { run->launch(arena.context.stream()); };
  };
  const detail::DeviceBuffers buffers(arena.graph(), 1);
  return {bind, detail::cat(capture(buffers.pointers(), buffers.scalars())->kernels(), " kernels")};
}

Contender tuned(Arena& arena, std::chrono::milliseconds budget) {
  const auto seen = std::make_shared<std::vector<TuningProgress>>();
  const auto note = [seen](const TuningProgress& progress) { seen->push_back(progress); };
  Contender contender = compiled(arena, Policy(arena.given.policy).tune({budget, note}));
  contender.candidates = *seen;
  return contender;
}

Contender split_route(Arena& arena) {
  const Plan first = compile(arena.context, arena.given.graph, arena.given.policy);
  if (is_split(first.report())) return running(arena, first);
  for (const detail::Route& route :
       detail::every_route(arena.handle, arena.graph(), arena.given.policy)) {
    if (!is_split(route.report) || route.report.failure) continue;
    return running(arena, detail::link_route(arena.context, arena.graph(), route));
  }
  detail::fail(ErrorKind::no_route, "no route splits this fusion");
}

Contender without_glue(Arena& arena) {
  return compiled(arena, Policy(arena.given.policy).forbid(Feature::glue));
}

Contender one_call_matmul(Arena& arena) {
  return {[&arena](const Pointers& pointers, const Scalars&) -> Run {
    const auto view_of = [&](const PlainTensor& tensor) {
      return View(pointers[tensor.node.value()], tensor.type, tensor.dims,
                  Layout::strided(tensor.strides));
    };
    const Problem& problem = arena.problem();
    return [&arena, a = view_of(problem.operand(0)), b = view_of(problem.operand(1)),
            c = view_of(problem.result())] { matmul(arena.context, a, b, c, arena.given.policy); };
  }};
}

}  // namespace cudnnkit::bench
