// Replay against real routes, with one fault planted at a time.
#include "route_check/replay.hpp"

#include <cfloat>
#include <cmath>

#include "choose/planner.hpp"
#include "reference/definition.hpp"
#include "verdicts.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

// The filter's layout needs a copy to a temporary before the convolution.
struct Repacked {
  Graph graph;
  Route route;

  Repacked() {
    const Value x = graph.input("x", {2, 3, 6, 6});
    graph.output("y", graph.conv(x, graph.input("w", {4, 3, 3, 3}, hwio)));
    route = plan_route(DeviceProfile::named("v100"), data_of(graph), {});
    REQUIRE(route.steps.size() == 2);
  }

  Node& copy() { return route.steps[0].region.nodes[0]; }
  Node& conv() { return route.steps[1].region.nodes[0]; }
  Verdict check() const { return check_on_host(data_of(graph), route); }
};

}  // namespace

TEST_CASE_FIXTURE(Repacked, "replay passes a sound route") { expect_pass(check()); }

TEST_CASE_FIXTURE(Repacked, "replay fails a filter that cuDNN would misread") {
  conv().inputs[1] = copy().inputs[0];
  expect_failure(check(), "neither packed nor channels-last");
}

TEST_CASE_FIXTURE(Repacked, "replay fails a window that leaves its buffer") {
  ++conv().inputs[0].offset;
  expect_failure(check(), "leaves x");
}

TEST_CASE_FIXTURE(Repacked, "replay fails a workspace that is too small") {
  route.workspace_bytes = 4;
  expect_failure(check(), "of memory that has 4");
}

TEST_CASE_FIXTURE(Repacked, "replay does not store a forwarded result") {
  route.steps[0].region.forwarded = {copy().result().buffer};
  expect_failure(check(), "y[0,0,0,0]");
}

TEST_CASE_FIXTURE(Repacked, "replay fails an output over an operand") {
  conv().result().buffer = conv().inputs[0].buffer;
  expect_failure(check(), "while that is being read");
}

TEST_CASE_FIXTURE(Repacked, "replay honours alpha, beta and precision") {
  SUBCASE("alpha") { conv().edit<Convolution>().alpha = 2; }
  SUBCASE("beta") { conv().edit<Convolution>().beta = 1; }
  SUBCASE("precision") { conv().precision = Precision::tf32; }
  expect_failure(check(), "y[");
}

TEST_CASE("replay skips a problem of over 2e9 multiply-adds") {
  Graph graph;
  const Value a = graph.input("a", {2048, 2048});
  graph.output("c", graph.matmul(a, a));
  CHECK(check_on_host(data_of(graph), Route{}).outcome == Verdict::Outcome::skipped);
}

TEST_CASE("the TF32 parts of a number add up to it, and do not overflow") {
  const auto tf32_part = [](Tf32Half half, double x) {
    const Elements values(std::vector<double>(1, x));
    const Operand operand = operand_over(values, {}, {});
    return define(Tf32Part(half), {{&operand}, {}}).element({}).value;
  };
  const double number = 1 + 0x1p-10 + 0x1p-15;
  CHECK(tf32_part(Tf32Half::high, number) == 1 + 0x1p-10);
  CHECK(tf32_part(Tf32Half::low, number) == 0x1p-15);
  CHECK(std::isfinite(tf32_part(Tf32Half::high, FLT_MAX)));
  CHECK(std::isinf(tf32_part(Tf32Half::high, INFINITY)));
  CHECK(tf32_part(Tf32Half::finite_high, INFINITY) == 0);
  CHECK(tf32_part(Tf32Half::low, INFINITY) == 0);
}

}  // namespace cudnnkit::test
