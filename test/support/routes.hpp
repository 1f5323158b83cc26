#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "choose/planner.hpp"
#include "route_check/check.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::test {

inline bool applied(const Report& report, const std::string& rewrite) {
  return std::any_of(report.rewrites.begin(), report.rewrites.end(),
                     [&](const Report::Decision& each) { return each.name == rewrite; });
}

// Whether the engine of any step has the note. There must be a route.
inline bool has_note(const Report& report, const std::string& note) {
  REQUIRE_MESSAGE(!report.failure, report.text());
  return std::any_of(report.steps.begin(), report.steps.end(), [&](const Report::Step& step) {
    return std::count(step.notes.begin(), step.notes.end(), note) > 0;
  });
}

// The route for a built-in profile, which must exist and replay to the right numbers.
inline detail::Route replayed(const Graph& graph, const Policy& policy = {},
                              const char* card = "v100") {
  const detail::GraphData& data = detail::data_of(graph);
  detail::Route route = detail::plan_route(DeviceProfile::named(card), data, policy);
  INFO(route.report.text());
  REQUIRE_FALSE(route.report.failure);
  const detail::Verdict verdict = detail::check_on_host(data, route, {policy});
  CHECK_MESSAGE(verdict.passed(), verdict.message);
  return route;
}

inline detail::Route replayed(const std::string& line, const char* card = "v100") {
  const detail::Case parsed = detail::parse_case(line);
  return replayed(parsed.graph, parsed.policy, card);
}

// A plan on the live card, which must give the right numbers.
inline Plan checked(Context& context, const Graph& graph, const Policy& policy = {}) {
  Plan plan = compile(context, graph, policy);
  const detail::Verdict verdict =
      detail::check_plan(context, detail::data_of(graph), plan, {policy});
  CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", plan.report().text());
  return plan;
}

inline Plan checked(Context& context, const std::string& line) {
  INFO(line);
  const detail::Case parsed = detail::parse_case(line);
  return checked(context, parsed.graph, parsed.policy);
}

}  // namespace cudnnkit::test
