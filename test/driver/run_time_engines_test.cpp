// With the stand-in driver, cuDNN compiles and finalizes its run-time engines for a profile.
#include <doctest/doctest.h>

#include "choose/scripted_race.hpp"
#include "driver/versions.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"
#include "support/variable.hpp"

namespace cudnnkit::detail {
namespace {

// The route must be one step that cuDNN has compiled, and must replay to the right numbers.
void expect_compiled(const std::string& line, const char* card) {
  INFO(line, " on ", std::string(card));
  const DeviceProfile profile = DeviceProfile::named(card);
  if (stack_mismatch(profile.device_name(), profile.compute_capability(), loaded_stack())) {
    return test::report_skipped(std::string("this cuDNN has dropped the ") + card);
  }
  const Report report = test::replayed(line, card).report;
  CHECK(report.steps.size() == 1);
  CHECK(test::has_note(report, "runtime_compilation"));
}

TEST_CASE("fusions, pointwise work, reductions and pooling are compiled from Volta on") {
  for (const char* card : {"v100", "t4"}) {
    for (const char* line : {"matmul a=256x256 b=256x256 dtype=f16 then=bias,gelu",
                             "conv x=8x32x16x16 w=32x32x3x3 dtype=f16 layout=nhwc then=sub@2",
                             "pointwise x=4x16x8x8 layout=nhwc then=bias,relu",
                             "reduce x=4x16x8x8 layout=nhwc axes=0x2x3",
                             "pool x=4x16x8x8 layout=nhwc window=2 mode=average"}) {
      expect_compiled(std::string(line) + " forbid=glue", card);
    }
  }
}

TEST_CASE("causal attention over 16,384 tokens fits a V100's tensor cores in 256 MiB") {
  const DeviceProfile v100 = DeviceProfile::named("v100");
  if (stack_mismatch(v100.device_name(), v100.compute_capability(), loaded_stack()))
    return test::report_skipped("this cuDNN has dropped the v100");
  const Case problem =
      parse_case("attention q=1x16x16384x64 k=1x16x16384x64 dtype=f16 causal=top_left");
  const Report report = explain(v100, problem.graph, Policy{}.intermediates(Intermediates::narrow));
  REQUIRE_FALSE(report.failure);
  CHECK(report.workspace <= std::size_t{256} << 20);
  CHECK(report.warnings.empty());
  CHECK(report.steps.size() == 1);
}

TEST_CASE("convolutions are compiled for Pascal") {
  expect_compiled("conv x=8x32x16x16 w=32x1x3x3 groups=32 pin=conv:5", "p100");
  expect_compiled("conv x=2x16x12x12 w=16x16x3x3 dtype=f16 layout=nhwc then=gelu forbid=glue",
                  "p100");
}

TEST_CASE("an attention runs in cuDNN or in glue, whichever is timed faster") {
  const std::string line = "attention q=2x8x128x64 k=2x8x128x64 dtype=f16";
  for (const double fused_time : {50.0, 5000.0}) {
    test::ScriptedStopwatch stopwatch(
        [&](const Step& step) { return step.plan ? fused_time : 100; });
    test::Racer racer;
    const Route route = racer.route(line, stopwatch);
    REQUIRE(route.steps.size() == 1);
    CHECK(route.steps[0].plan.has_value() == (fused_time < 100));
    test::expect_words(route.report.text(),
                       {fused_time < 100 ? "decompose" : "as one cuDNN graph", "timed at"});

    stopwatch.timed.clear();
    CHECK(racer.route(line, stopwatch).steps.at(0).runner() == route.steps[0].runner());
    CHECK(stopwatch.timed.empty());
  }
}

TEST_CASE("a convolution is fused as a gradient's dy, and not as its x") {
  const std::string conv = "conv x=1x16x12x12 w=16x16x3x3 layout=nhwc precision=tf32";
  CHECK(test::replayed(conv + " then=relu_backward", "a100").steps.size() == 1);
  const Report report = test::replayed(conv + " then=relu_backward@2", "a100").report;
  CHECK(report.steps.size() == 2);
  test::expect_words(report.text(), {"if the product is the last"});
}

TEST_CASE("an engine that loses NaNs or infinities runs only where glue may not, with a warning") {
  const std::string matmul = "matmul a=64x64 b=64x64 dtype=f16 then=max";
  const Report split = test::replayed(matmul, "a100").report;
  CHECK(split.steps.size() == 2);
  CHECK(split.warnings.empty());
  test::expect_words(test::replayed(matmul + " forbid=glue", "a100").report.warnings.at(0),
                     {"NaN"});
  const std::string pool = "pool x=4x16x8x8 layout=nhwc window=2 forbid=glue";
  test::expect_words(test::replayed(pool, "a100").report.warnings.at(0), {"infinity"});
}

TEST_CASE("a small product stays in glue's matmul, which compiles faster than an engine does") {
  const Report report =
      test::replayed("matmul a=33x712 b=712x200 dtype=f16 then=bias,tanh", "a100").report;
  CHECK(test::applied(report, "fused matmul"));
}

TEST_CASE("once a kernel for a profile cannot be loaded, no other is compiled") {
  const test::Variable refusal("STAND_IN_DRIVER_LOADS_NOTHING", "1");
  const Case problem = parse_case("matmul a=64x2048 b=2048x4096 dtype=f16 then=tanh");
  const backend::Target card = DeviceProfile::named("a100");
  const test::CallLog log;
  const Route route = plan_route(card, data_of(problem.graph), {});

  test::expect_words(route.report.text(), {"loaded only on the card itself"});
  CHECK_FALSE(route.report.failure);
  CHECK_FALSE(route.provisional);
  CHECK(log.attempts().at("cudnnBackendFinalize") - log.count("cudnnBackendFinalize") <= 2);
}

}  // namespace
}  // namespace cudnnkit::detail
