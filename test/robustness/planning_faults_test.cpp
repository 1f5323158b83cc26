#include <doctest/doctest.h>

#include <cudnnkit/error.hpp>
#include <cudnnkit/plan.hpp>

#include "choose/planner.hpp"
#include "robustness/sweep.hpp"
#include "robustness/workloads.hpp"
#include "support/errors.hpp"

namespace cudnnkit::test {
namespace {

void sweep_explain(const Graph& graph) {
  const DeviceProfile card = DeviceProfile::named("v100");
  const Report undisturbed = explain(card, graph);
  REQUIRE_MESSAGE(!undisturbed.failure, undisturbed.text());
  const auto trial = [&](const Fault& fault) {
    CallLog log(fault);
    try {
      const Report report = explain(card, graph);
      CHECK_MESSAGE(report.steps.empty() == report.failure.has_value(), log.failed());
    } catch (const Error& error) {
      CHECK_MESSAGE(error.kind() == ErrorKind::library_call, log.failed(), ": ",
                    std::string(error.what()));
    }
    CHECK_MESSAGE(log.leaks() == "", log.failed());
    return log.attempts();
  };
  CHECK(sweep(trial, 24).count("cudnnBackendFinalize") == 1);
  CHECK(explain(card, graph).text() == undisturbed.text());
}

TEST_CASE("a failed call while planning gives an error or a route, and leaks nothing") {
  SUBCASE("matmul") { sweep_explain(small_matmul()); }
  SUBCASE("layer") { sweep_explain(small_layer()); }
}

TEST_CASE("a route that lost an engine to a passing failure warns, and is provisional") {
  const backend::Target card = DeviceProfile::named("v100");
  const Graph graph = small_conv();
  CHECK_FALSE(detail::plan_route(card, detail::data_of(graph), {}).provisional);
  const CallLog log(failing("cudnnBackendFinalize", 0, CUDNN_STATUS_INTERNAL_ERROR));
  const detail::Route route = detail::plan_route(card, detail::data_of(graph), {});
  CHECK(route.provisional);
  expect_words(route.report.text(), {"may pass", "compile again"});
}

}  // namespace
}  // namespace cudnnkit::test
