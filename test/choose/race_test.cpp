#include <doctest/doctest.h>

#include <fstream>

#include "choose/scripted_race.hpp"
#include "core/text.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/scratch_folder.hpp"

namespace cudnnkit::detail {
namespace {

using test::applied;
using test::Racer;
using test::ScriptedStopwatch;

constexpr const char* layer = "conv x=2x32x16x16 w=32x32x3x3 pad=1";
// So slow that every rival is worth its compilation.
constexpr double slow = 1e4;

double only_glue_is_fast(const Step& step) { return step.is_glue() ? 1 : slow; }

std::int64_t engine_of(const Step& step) { return step.plan.value().config().engine().index(); }

Route first_row(const std::string& line) {
  const Case problem = parse_case(line);
  return plan_route(DeviceProfile::named("a100"), data_of(problem.graph), problem.policy);
}

Graph layers(const std::vector<std::int64_t>& batches) {
  Graph graph;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const Value x = graph.input(cat("x", i), {batches[i], 32, 16, 16});
    graph.output(cat("y", i), graph.conv(x, graph.input(cat("w", i), {32, 32, 3, 3})));
  }
  return graph;
}

TEST_CASE("the fastest route wins, whatever the roofline says, and the report has the loser") {
  REQUIRE_FALSE(applied(first_row(layer).report, "direct convolution"));
  ScriptedStopwatch stopwatch(only_glue_is_fast);
  const Route route = Racer().route(layer, stopwatch);
  CHECK(applied(route.report, "direct convolution"));
  test::expect_words(route.report.text(), {"as given, engine", "timed at 1e+04 us, against 1"});
  CHECK(check_on_host(data_of(parse_case(layer).graph), route).passed());
}

TEST_CASE("the fastest engine wins, and is due for the self-check") {
  const std::int64_t first = engine_of(first_row(layer).steps.at(0));
  ScriptedStopwatch stopwatch(
      [&](const Step& step) { return step.plan && engine_of(step) != first ? slow / 2 : slow; });
  const Route route = Racer().route(layer, stopwatch);
  REQUIRE(route.steps.size() == 1);
  CHECK(engine_of(route.steps[0]) != first);
  CHECK(route.steps[0].checked == Checked::wanted);
}

TEST_CASE("the first row stays on a tie, and if the card was busy while it was timed") {
  const std::string first = identity_of(first_row(layer).steps.at(0));
  for (const double at_first : {slow, 10 * slow}) {
    int timings = 0;
    ScriptedStopwatch stopwatch([&](const Step& step) {
      return timings++ == 0 ? at_first : identity_of(step) == first ? slow : 0.99 * slow;
    });
    const Route route = Racer().route(layer, stopwatch);
    CHECK(timings > 2);
    CHECK(identity_of(route.steps.at(0)) == first);
    CHECK(route.steps[0].checked == Checked::not_yet);
  }
}

TEST_CASE("a rival that fails is passed over, and a device fault names it") {
  const auto failing_with = [](ErrorKind kind) {
    return
        [kind](const Step& step) { return step.is_glue() ? throw Error(kind, "planted") : slow; };
  };
  for (const ErrorKind kind : {ErrorKind::library_call, ErrorKind::out_of_memory}) {
    ScriptedStopwatch stopwatch(failing_with(kind));
    const Route route = Racer().route(layer, stopwatch);
    CHECK_FALSE(route.missed_race);
    test::expect_words(route.report.text(), {"direct convolution", "planted"});
  }
  ScriptedStopwatch faulting(
      [](const Step&) -> double { throw Error(ErrorKind::device_fault, "planted"); });
  test::expect_error(ErrorKind::device_fault, {"conv engine", "Policy::ban", "planted"},
                     [&] { return Racer().route(layer, faulting); });
}

TEST_CASE("where sizes change, a tuned choice serves the sizes near it") {
  const Policy policy = Policy{}.sizes(Sizes::changing).tune({std::chrono::milliseconds(50), {}});
  Racer racer;
  for (const auto& [batch, is_near] : {std::pair{5, false}, {7, true}, {20, false}}) {
    ScriptedStopwatch stopwatch(only_glue_is_fast);
    CHECK(applied(racer.route(layers({batch}), policy, stopwatch).report, "direct convolution"));
    CHECK(stopwatch.timed.empty() == is_near);
  }
}

TEST_CASE("no rival breaks the workspace cap or the policy") {
  constexpr std::size_t cap = 1024;
  const auto likes_memory = [](const Step& step) {
    return slow / static_cast<double>(1 + step.scratch_offset + step.scratch_bytes());
  };
  ScriptedStopwatch free(likes_memory);
  REQUIRE(Racer().route(layer, free).report.workspace > cap);

  ScriptedStopwatch stopwatch(likes_memory);
  const Route route = Racer().route(cat(layer, " forbid=glue workspace=", cap), stopwatch);
  CHECK(route.report.workspace <= cap);
  REQUIRE(stopwatch.timed.size() > 1);
  for (const Step& step : stopwatch.timed) {
    CHECK(step.plan);
    CHECK(step.scratch_offset + step.scratch_bytes() <= cap);
  }
}

TEST_CASE("equal regions share one heat, and a changed graph races only what is new") {
  Racer racer;
  ScriptedStopwatch first(only_glue_is_fast);
  for (const Step& step : racer.route(layers({4, 4, 4}), {}, first).steps) CHECK(step.is_glue());

  ScriptedStopwatch second(only_glue_is_fast);
  for (const Step& step : racer.route(layers({4, 5}), {}, second).steps) CHECK(step.is_glue());
  REQUIRE_FALSE(second.timed.empty());
  for (const Step& step : second.timed) CHECK(step.region.result().dims[0] != 4);
}

TEST_CASE("another process finds a choice in the store, and races again if it is damaged") {
  const test::ScratchFolder folder;
  const PlanStore store(folder.path());
  const std::int64_t first = engine_of(first_row(layer).steps.at(0));
  const auto script = [&](const Step& step) {
    return step.plan && engine_of(step) != first ? slow / 2 : slow;
  };
  ScriptedStopwatch stopwatch(script);
  const std::string winner = identity_of(Racer{&store}.route(layer, stopwatch).steps.at(0));

  ScriptedStopwatch later(script);
  CHECK(identity_of(Racer{&store}.route(layer, later).steps.at(0)) == winner);
  CHECK(later.timed.empty());

  std::ofstream(std::filesystem::directory_iterator(folder.path())->path(), std::ios::app)
      << "junk";
  CHECK(engine_of(Racer{&store}.route(layer, later).steps.at(0)) != first);
  CHECK_FALSE(later.timed.empty());
}

TEST_CASE("with no memory, or in a capture, the first row is taken and nothing is remembered") {
  ScriptedStopwatch starved(
      [](const Step&) -> double { throw Error(ErrorKind::out_of_memory, "planted"); });
  ScriptedStopwatch capturing(only_glue_is_fast);
  capturing.refusal = "planted";
  Racer racer;
  for (ScriptedStopwatch* stopwatch : {&starved, &capturing}) {
    const Route route = racer.route(layer, *stopwatch);
    CHECK(identity_of(route.steps.at(0)) == identity_of(first_row(layer).steps.at(0)));
    CHECK(route.missed_race);
    CHECK(route.report.warnings.empty());
    test::expect_words(route.report.text(), {"the race", "planted"});
  }
  CHECK(capturing.timed.empty());
  ScriptedStopwatch stopwatch(only_glue_is_fast);
  CHECK(applied(racer.route(layer, stopwatch).report, "direct convolution"));
}

TEST_CASE("a small product is raced only if it is tuned") {
  const Case problem = parse_case("conv x=1x4x8x8 w=4x4x3x3");
  ScriptedStopwatch stopwatch(only_glue_is_fast);
  Racer().route(problem.graph, {}, stopwatch);
  CHECK(stopwatch.timed.empty());
  CHECK(applied(Racer().route(problem.graph, Policy{}.tune({}), stopwatch).report,
                "direct convolution"));
}

TEST_CASE(
    "determinism and changing sizes do not race unless they tune, and a budget of 0 never does") {
  CHECK(races({}));
  CHECK_FALSE(races(Policy{}.tune({std::chrono::milliseconds(0), {}})));
  for (Policy policy :
       {Policy{}.determinism(Determinism::required), Policy{}.sizes(Sizes::changing)}) {
    CHECK_FALSE(races(policy));
    CHECK(races(policy.tune({})));
  }
}

}  // namespace
}  // namespace cudnnkit::detail
