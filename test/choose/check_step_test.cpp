// The self-check of glue and cuBLASLt, with the CPU's replay in place of the kernel.

#include "exec/check_step.hpp"

#include <doctest/doctest.h>

#include "generator/random_graph.hpp"
#include "rewrite/forcing_cases.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

Verdict replayed(const IsolatedStep& isolated) {
  Route route;
  route.buffers = isolated.graph.ir.buffers;
  route.steps = {isolated.step};
  return check_on_host(isolated.graph, route, isolated.options);
}

// Returns how many steps passed.
int expect_no_false_alarm(const Graph& graph, const Policy& policy) {
  const Route route = plan_route(DeviceProfile::named("v100"), data_of(graph), policy);
  int passed = 0;
  for (const Step& step : route.steps) {
    if (step.plan || obstacle_to_checking(step.region)) continue;
    const IsolatedStep isolated = isolate(step, route.buffers);
    const Verdict verdict = replayed(isolated);
    CHECK_MESSAGE(verdict.outcome != Verdict::Outcome::failed,
                  subject_of(step.region, route.buffers), ": ", verdict.message);
    if (step.is_glue())
      CHECK(generate_glue(isolated.step.region).source == generate_glue(step.region).source);
    passed += verdict.passed() ? 1 : 0;
  }
  return passed;
}

TEST_CASE("a right step passes, on the very kernel that its plan runs") {
  int passed = 0;
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    INFO("seed ", seed);
    const RandomProblem problem = random_problem(seed);
    passed += expect_no_false_alarm(problem.graph, problem.policy);
  }
  Graph rounding(f64);
  const Value x = rounding.input("x", {8});
  rounding.output("y", rounding.pointwise(PointwiseMode::not_equal, rounding.cast(x, f32), x));
  passed += expect_no_false_alarm(rounding, {});
  for (const test::Forcing& forcing : test::forcing_cases()) {
    INFO(std::string(forcing.line));
    const Case problem = parse_case(forcing.line);
    passed += expect_no_false_alarm(problem.graph, problem.policy);
  }
  CHECK(passed > 300);
}

TEST_CASE("a step that reads an operand wrongly fails") {
  for (const char* line : {"matmul a=32x32 b=32x32", "pointwise x=32x32 then=bias,gelu dtype=f16",
                           "reduce x=32x32 axes=1"}) {
    const Route route = test::replayed(line);
    IsolatedStep isolated = isolate(route.steps.at(0), route.buffers);
    REQUIRE(replayed(isolated).passed());
    Dims& strides = isolated.step.region.nodes[0].inputs[0].strides;
    std::swap(strides[strides.size() - 1], strides[strides.size() - 2]);
    CHECK_MESSAGE(replayed(isolated).outcome == Verdict::Outcome::failed, std::string(line));
  }
}

}  // namespace
}  // namespace cudnnkit::detail
