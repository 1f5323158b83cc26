#include "release/stored_plans.hpp"

#include <doctest/doctest.h>

#include "route_check/check.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit::detail {
namespace {

void expect_whole(const std::string& release, const Stack& stack) {
  const test::ReleasedStore store(release, stack);
  int compiled_plans = 0;
  int kernels = 0;
  int tuned_engines = 0;
  for (const Case& problem : test::released_cases(release)) {
    INFO(problem.text, " with cuDNN 9.", stack.cudnn.minor);
    const StoredRoute stored = store.find(problem).value();
    const Verdict verdict = check_on_host(data_of(problem.graph), stored.route);
    CHECK_MESSAGE(verdict.passed(), verdict.message);
    kernels += static_cast<int>(stored.glue.size());
    for (const std::optional<StoredEngine>& engine : stored.engines) {
      compiled_plans += engine && !engine->plan_json.empty() ? 1 : 0;
      tuned_engines += engine && problem.policy.tuning() && !engine->knobs.empty() ? 1 : 0;
    }
  }
  CHECK(compiled_plans > 0);
  CHECK(kernels > 0);
  CHECK(tuned_engines > 0);
}

TEST_CASE("each entry of each release is found, opens whole, and replays to the right numbers") {
  for (const std::string& release : test::releases) {
    for (const Stack& stack : test::ReleasedStore::stacks()) expect_whole(release, stack);
  }
}

TEST_CASE("an entry of version 0.2 whose own kernels were wrong is not used") {
  const test::ReleasedStore store("0.2", test::ReleasedStore::stacks().back());
  const std::vector<Case> corrected = test::cases_in("0.2", "corrected.txt");
  // The first two name engines that the rules now refuse, and the last has another key.
  for (std::size_t i = 2; i < corrected.size(); ++i) {
    INFO(corrected[i].text);
    CHECK(store.holds(corrected[i]) == (i + 1 < corrected.size()));
    CHECK_FALSE(store.find(corrected[i]));
  }
}

TEST_CASE("the entry of a log_softmax that summed in f32 is not found") {
  const test::ReleasedStore store("0.1", test::ReleasedStore::stacks().back());
  const std::vector<Case> corrected = test::cases_in("0.1", "corrected.txt");
  CHECK(store.find(corrected.at(0)));
  CHECK_FALSE(store.find(corrected.at(1)));
}

}  // namespace
}  // namespace cudnnkit::detail
