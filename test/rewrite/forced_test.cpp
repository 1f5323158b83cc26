// It runs in both suites: see support/cards.hpp.

#include <doctest/doctest.h>

#include "choose/planner.hpp"
#include "core/text.hpp"
#include "rewrite/forcing_cases.hpp"
#include "support/cards.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("each rewrite is offered, and every route gives the right numbers") {
  for (const test::TestCard& card : test::cards()) {
    for (const test::Forcing& forcing : test::forcing_cases()) {
      INFO(card.target.device_name(), ": ", std::string(forcing.line));
      const Case parsed = parse_case(forcing.line);
      const GraphData& data = data_of(parsed.graph);
      bool is_offered = false;
      for (const Route& route : every_route(card.target, data, parsed.policy)) {
        is_offered = is_offered || test::applied(route.report, forcing.rewrite);
        const Verdict verdict = card.check(data, route, parsed.policy);
        CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
      }
      // A live card may list engines that make a rewrite needless.
      if (!card.target.handle()) {
        CHECK((is_offered || card.target.compute_capability().major < forcing.least_major));
      } else if (!is_offered) {
        test::report_skipped(
            cat("no route on this card takes \"", forcing.rewrite, "\" for ", forcing.line));
      }
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
