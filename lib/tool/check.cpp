#include "route_check/check.hpp"

#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "glue/glue.hpp"
#include "plan/launches.hpp"
#include "route_check/captured_run.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

Verdict check_captured(Context& context, const GraphData& graph, const Plan& plan,
                       const CheckOptions& options) {
  const auto launch = [&](const std::vector<void*>& pointers, const std::vector<double>& scalars) {
    const LoadedRun run(context, graph, plan, pointers, scalars);
    const CapturedRun captured(context, plan, run.bindings, run.constants);
    captured.launch(context.stream());
    context.synchronize();
  };
  return check_on_device(graph, launch, options);
}

// The replay does not run the kernels, so compiling them is all that can be shown with no GPU.
std::string compile_all_glue(const Route& route, ComputeCapability card) {
  const std::string architecture = cat("sm_", sm_number(card));
  const std::vector<GlueKernel> kernels = glue_of(route.steps, route.sizes);
  if (kernels.empty()) return "";
  if (!can_compile_glue_for(card)) return "this NVRTC cannot compile glue for " + architecture;
  for (const GlueKernel& kernel : kernels) compile_glue(kernel.source, card);
  return "glue compiled for " + architecture;
}

}  // namespace

void check_case(Workbench& bench, const Case& problem, Result& result) {
  const GraphData& graph = data_of(problem.graph);
  const auto judge_by = [&](const std::function<Verdict(const CheckOptions&)>& check) {
    result.take(check_with_each(bench.options().values, {problem.policy}, check));
  };
  const Execution execution = bench.options().execution;
  if (execution == Execution::host) {
    const backend::Target& target = bench.target("v100");
    const Route route = Workbench::plan(target, problem, result);
    result.ran_on = "the CPU, as a replay of the route";
    result.glue = compile_all_glue(route, target.compute_capability());
    judge_by([&](const CheckOptions& options) { return check_on_host(graph, route, options); });
    return;
  }
  const Plan plan = bench.compile(problem, result);
  const bool captured = execution == Execution::cuda_graph;
  result.ran_on = cat(current_card().name, captured ? ", in a CUDA graph" : "");
  judge_by([&](const CheckOptions& options) {
    return (captured ? check_captured : check_plan)(bench.context(), graph, plan, options);
  });
}

}  // namespace cudnnkit::detail
