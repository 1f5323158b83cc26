#include <doctest/doctest.h>

#include "choose/planner.hpp"
#include "glue/glue.hpp"
#include "plan/launches.hpp"
#include "route_check/check.hpp"
#include "route_check/replay.hpp"
#include "support/answers.hpp"
#include "support/cards.hpp"
#include "support/runner.hpp"

namespace cudnnkit::test {

std::vector<TestCard> cards() {
  const auto replay = [](const detail::GraphData& graph, const detail::Route& route,
                         const Policy& policy) {
    return detail::check_on_host(graph, route, {policy});
  };
  std::vector<TestCard> all;
  for (const char* card : {"p100", "v100", "t4", "a100"})
    all.push_back({DeviceProfile::named(card), replay});
  return all;
}

std::vector<Place> places() {
  std::vector<Place> all;
  for (const char* card : {"v100", "a100"}) {
    const auto replay = [card](const Graph& graph, const Policy& policy,
                               const detail::TestTensors& tensors) {
      const detail::Route route =
          detail::plan_route(DeviceProfile::named(card), detail::data_of(graph), policy);
      REQUIRE_MESSAGE(!route.report.failure, route.report.text());
      REQUIRE(detail::replay(route, tensors) == "");
      const ComputeCapability capability = DeviceProfile::named(card).compute_capability();
      for (const detail::GlueKernel& kernel : detail::glue_of(route.steps, route.sizes)) {
        if (capability.major >= 8) CHECK_NOTHROW(detail::compile_glue(kernel.source, capability));
      }
      return route.report;
    };
    all.push_back({card, detail::on_host, replay});
  }
  return all;
}

}  // namespace cudnnkit::test

int main(int argc, char** argv) { return cudnnkit::test::run_tests(argc, argv); }
