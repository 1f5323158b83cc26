#include <cudnnkit/context.hpp>

#include "route_check/check.hpp"
#include "runtime/link.hpp"
#include "support/answers.hpp"
#include "support/cards.hpp"
#include "support/device_buffer.hpp"
#include "support/gpu.hpp"
#include "support/runner.hpp"

namespace cudnnkit::test {
namespace {

Context& shared_context() {
  static Context context;
  return context;
}

Report run_loaded(const Graph& graph, const Policy& policy, const detail::TestTensors& tensors) {
  Context& context = shared_context();
  require_cuda(cudaDeviceSynchronize());
  const Plan plan = compile(context, graph, policy);
  const detail::LoadedRun run(context, detail::data_of(graph), plan, tensors.pointers(),
                              tensors.scalars());
  return plan.profile(context, run.constants, run.bindings);
}

Report run_for_v100(const Graph& graph, const Policy& policy, const detail::TestTensors& tensors) {
  return run_loaded(graph, Policy(policy).route_for(DeviceProfile::named("v100")), tensors);
}

}  // namespace

std::vector<TestCard> cards() {
  const auto run = [](const detail::GraphData& graph, const detail::Route& route,
                      const Policy& policy) {
    Context& context = shared_context();
    return detail::check_plan(context, graph, detail::link_route(context, graph, route, policy),
                              {policy});
  };
  return {{backend::Handle::borrow(shared_context().raw()), run}};
}

std::vector<Place> places() {
  return {{"this card", detail::MemorySource{}, run_loaded},
          {"the V100's route", detail::MemorySource{}, run_for_v100}};
}

}  // namespace cudnnkit::test

int main(int argc, char** argv) {
  if (!cudnnkit::gpu_present()) return cudnnkit::test::status_without_gpu();
  return cudnnkit::test::run_tests(argc, argv);
}
