#include <doctest/doctest.h>

#include <cudnnkit/error.hpp>
#include <cudnnkit/plan.hpp>

#include "robustness/sweep.hpp"
#include "robustness/workloads.hpp"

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

}  // namespace
}  // namespace cudnnkit::test
