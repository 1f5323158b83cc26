#include <doctest/doctest.h>

#include "release/stored_plans.hpp"
#include "support/rehearsal.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

// The entries hold one card's machine code and one cuDNN's engine numbers.
std::optional<Stack> stack_of_entries() {
  for (const Stack& stack : test::ReleasedStore::stacks()) {
    const Graph graph;
    const auto key = [&](const Card& card, const Stack& with) {
      return plan_key(data_of(graph), {}, card, with);
    };
    if (key(test::ReleasedStore::card(), stack) == key(current_card(), loaded_stack()))
      return stack;
  }
  test::report_skipped("the stored plans are for an H100 with cuDNN 9.14.0 or 9.19.0");
  return std::nullopt;
}

TEST_CASE("each entry of each release is loaded, with no search, and runs right") {
  const std::optional<Stack> stack = stack_of_entries();
  if (!stack) return;
  for (const std::string& release : test::releases) {
    const test::ReleasedStore store(release, *stack);
    const PlanCache cache(store.path());
    Context context = test::unrehearsed_context(ContextOptions{}.cache(cache));
    for (const Case& problem : test::released_cases(release)) {
      INFO(release, ": ", problem.text);
      const std::size_t loaded = cache.statistics().loaded;
      test::checked(context, problem.graph, problem.policy);
      CHECK(cache.statistics().loaded == loaded + 1);
    }
  }
}

TEST_CASE("an entry that gave wrong numbers is planned again") {
  const std::optional<Stack> stack = stack_of_entries();
  if (!stack) return;
  for (const std::string& release : test::releases) {
    const test::ReleasedStore store(release, *stack);
    Context context = test::unrehearsed_context(ContextOptions{}.cache(PlanCache(store.path())));
    for (const Case& problem : test::cases_in(release, "corrected.txt")) {
      INFO(release, ": ", problem.text);
      test::checked(context, problem.graph, problem.policy);
      // The first entry of 0.1 is wrong only with cuDNN 9.19.
      if (release != "0.1") CHECK(context.cache().statistics().loaded == 0);
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
