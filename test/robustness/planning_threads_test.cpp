#include <doctest/doctest.h>

#include <cudnnkit/plan.hpp>
#include <future>

#include "robustness/workloads.hpp"

namespace cudnnkit::test {
namespace {

TEST_CASE("threads that plan at once get the routes that one thread gets") {
  const DeviceProfile card = DeviceProfile::named("v100");
  const Graph matmul = small_matmul();
  const Graph layer = small_layer();
  const auto plan_all = [&] {
    // The last has no route, and so reads cuDNN's log.
    return explain(card, matmul).text() + explain(card, layer).text() +
           explain(card, matmul, Policy{}.forbid(Feature::rewriting)).text();
  };
  const std::string expected = plan_all();

  std::vector<std::future<std::string>> workers;
  for (int i = 0; i < 8; ++i) workers.push_back(std::async(std::launch::async, plan_all));
  for (std::future<std::string>& worker : workers) CHECK(worker.get() == expected);
}

}  // namespace
}  // namespace cudnnkit::test
