#include <algorithm>

#include "driver/device.hpp"
#include "driver/event.hpp"
#include "driver/status.hpp"
#include "reference/evaluation.hpp"
#include "route_check/check.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t most_input_sets = 3;
constexpr std::size_t samples = 21;
// Long enough that the resolution of events does not show.
constexpr double sample_microseconds = 2000;
constexpr double most_runs_per_sample = 500;

// As many as fit, and at least one.
std::vector<DeviceBuffers> input_sets(const GraphData& graph) {
  std::vector<DeviceBuffers> sets;
  try {
    while (sets.size() < most_input_sets) sets.emplace_back(graph, sets.size() + 1);
  } catch (const Error& error) {
    if (sets.empty() || error.kind() != ErrorKind::out_of_memory) throw;
  }
  CK_CHECK(cudaStreamSynchronize, nullptr);
  return sets;
}

Timing time_plan(Context& context, const GraphData& graph, const Plan& plan,
                 const std::vector<LoadedRun>& sets) {
  const Event start;
  const Event stop;
  const auto time_runs = [&](const LoadedRun& set, std::size_t runs) {
    plan.run(context, set.constants, set.bindings);  // New pointers cost a variant pack.
    start.record(context.stream());
    for (std::size_t run = 0; run < runs; ++run) plan.run(context, set.constants, set.bindings);
    stop.record(context.stream());
    return stop.microseconds_since(start) / static_cast<double>(runs);
  };

  const double estimate = std::max(time_runs(sets[0], 2), 1.0);
  const auto runs = static_cast<std::size_t>(
      std::clamp(sample_microseconds / estimate, 1.0, most_runs_per_sample));
  std::vector<double> times;
  while (times.size() < samples) times.push_back(time_runs(sets[times.size() % sets.size()], runs));
  std::sort(times.begin(), times.end());
  return {times[samples / 2], times.front(),       times.back(), samples, runs,
          sets.size(),        multiply_adds(graph)};
}

}  // namespace

void bench_case(Workbench& bench, const Case& problem, Result& result) {
  const GraphData& graph = data_of(problem.graph);
  const Plan plan = bench.compile(problem, result);
  result.ran_on = current_card().name;
  if (bench.options().checking == Checking::first)
    result.take(check_plan(bench.context(), graph, plan, {problem.policy}));
  if (result.failed()) return;
  const std::vector<DeviceBuffers> memory = input_sets(graph);
  std::vector<LoadedRun> sets;
  for (const DeviceBuffers& set : memory)
    sets.emplace_back(bench.context(), graph, plan, set.pointers(), set.scalars());
  result.timing = time_plan(bench.context(), graph, plan, sets);
  plan.run(bench.context(), sets[0].constants, sets[0].bindings);
  result.report = plan.profile(bench.context(), sets[0].constants, sets[0].bindings);
}

}  // namespace cudnnkit::detail
