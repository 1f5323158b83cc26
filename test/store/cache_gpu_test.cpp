#include <doctest/doctest.h>

#include <cudnnkit/one_call.hpp>
#include <fstream>

#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "exec/self_check.hpp"
#include "robustness/counting_allocator.hpp"
#include "route_check/every_engine.hpp"
#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "support/rehearsal.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"
#include "support/scratch_folder.hpp"
#include "support/variable.hpp"

namespace cudnnkit::detail {
namespace {

using test::checked;

TEST_CASE("the cache answers repeats, remembers no route, and is bounded") {
  const PlanCache cache(2);
  Context context(ContextOptions{}.cache(cache));
  checked(context, "matmul a=4x4 b=4x4");
  checked(context, "matmul a=4x4 b=4x4");
  CHECK(cache.statistics().hits == 1);

  const Case refused = parse_case("matmul a=4x4 b=4x4 dtype=f64 then=sin forbid=glue");
  const CompileResult result = try_compile(context, refused.graph, refused.policy);
  CHECK_FALSE(result.plan);
  test::expect_error(ErrorKind::no_route, {"allow glue", result.report.device},
                     [&] { return compile(context, refused.graph, refused.policy); });
  CHECK(cache.statistics().hits == 2);

  checked(context, "matmul a=4x4 b=4x4 a.offset=1");
  CHECK(cache.statistics().searched == 3);
  CHECK(cache.statistics().entries == 2);
}

TEST_CASE("tuning weighs routes and engines, reports progress, and keeps the policy") {
  Context context = test::unrehearsed_context();  // A rehearsal tunes only engines.
  Case problem =
      parse_case("matmul a=16x1024 b=1024x256 then=bias,relu deterministic=1 workspace=512KiB");
  std::vector<TuningProgress> seen;
  problem.policy.tune(
      {std::chrono::seconds(5), [&](const TuningProgress& step) { seen.push_back(step); }});
  const Report report = checked(context, problem.graph, problem.policy).report();
  INFO(report.text());
  REQUIRE(seen.size() > 1);
  CHECK(seen.back().candidates == seen.size());
  CHECK(seen.back().best_microseconds <= seen.front().microseconds);
  CHECK(report.workspace <= std::size_t{512} << 10);
  test::expect_words(report.text(), {"timed at"});
}

TEST_CASE("tuning under determinism times no nondeterministic engine") {
  Context context;
  const std::string line = "wgrad x=8x32x28x28 w=32x32x3x3 forbid=rewriting,runtime_compilation";
  const Case free = parse_case(line);
  std::vector<std::string> varying;
  const Route route =
      plan_route(backend::Handle::borrow(context.raw()), data_of(free.graph), free.policy);
  for (const Route& each : with_every_engine(route, free.policy)) {
    if (!test::has_note(each.report, "nondeterministic")) continue;
    varying.push_back(cat("engine ", each.report.steps.at(0).engine.value().index, " "));
  }
  if (varying.empty()) return test::report_skipped("no nondeterministic engine here takes " + line);

  Case problem = parse_case(line + " deterministic=1");
  std::string timed;
  problem.policy.tune({std::chrono::seconds(5),
                       [&](const TuningProgress& step) { timed += step.candidate + " \n"; }});
  CHECK_FALSE(
      test::has_note(checked(context, problem.graph, problem.policy).report(), "nondeterministic"));
  REQUIRE_FALSE(timed.empty());
  for (const std::string& engine : varying)
    CHECK_MESSAGE(timed.find(engine) == std::string::npos, timed);
}

TEST_CASE("tuning leaves alone what has nothing to multiply") {
  Context context;
  for (const char* line : {"conv x=1x2x0x4 w=2x2x1x1 pad=1", "dgrad x=1x2x0x4 w=2x2x1x1 pad=1",
                           "matmul a=3x0 b=0x4 then=bias"}) {
    Case problem = parse_case(line);
    int timed = 0;
    problem.policy.tune({std::chrono::seconds(1), [&](const TuningProgress&) { ++timed; }});
    checked(context, problem.graph, problem.policy);
    CHECK(timed == 0);
  }
}

TEST_CASE("a plan that tuning had no memory for is not stored") {
  const test::ScratchFolder folder;
  const auto allocator = std::make_shared<test::CountingAllocator>();
  allocator->largest_block = 0;
  Context context(ContextOptions{}.cache(PlanCache(folder.path())).allocator(allocator));
  Case problem = parse_case("conv x=2x4x8x8 w=4x4x3x3 workspace=0");
  problem.policy.tune({std::chrono::seconds(1), {}});
  test::expect_words(checked(context, problem.graph, problem.policy).report().text(),
                     {"is not tuned"});
  CHECK(std::filesystem::is_empty(folder.path()));

  allocator->largest_block = std::numeric_limits<std::size_t>::max();
  CHECK(checked(context, problem.graph, problem.policy).report().warnings ==
        test::unavoidable_warnings());
  CHECK_FALSE(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a route that a passing failure shaped is neither cached nor stored") {
  const test::ScratchFolder folder;
  const PlanCache cache(folder.path());
  // In a rehearsal, the first descriptor would be the profile, which no route can do without.
  Context context = test::unrehearsed_context(ContextOptions{}.cache(cache));
  const Case problem = parse_case("conv x=2x8x8x8 w=8x8x3x3");
  {
    const test::CallLog log(test::failing("cudnnBackendFinalize", 0, CUDNN_STATUS_INTERNAL_ERROR));
    test::expect_words(compile(context, problem.graph).report().text(), {"may pass"});
  }
  CHECK(std::filesystem::is_empty(folder.path()));
  CHECK(compile(context, problem.graph).report().warnings.empty());
  CHECK(cache.statistics().searched == 2);
}

TEST_CASE("a loop of one-calls over more shapes than the plan cache holds plans each once") {
  constexpr std::int64_t shapes = 260;
  const test::DeviceBuffer<> a(std::vector<float>(shapes * 2, 1));
  const test::DeviceBuffer<> c(shapes * 2);
  Context context;
  for (std::int64_t call = 0; call < 2 * shapes; ++call) {
    const std::int64_t rows = call % shapes + 1;
    matmul(context, view(a.data(), {rows, 2}), view(a.data(), {2, 2}), view(c.data(), {rows, 2}));
  }
  CHECK(context.cache().statistics().searched == shapes);
  CHECK(c.read() == std::vector<float>(shapes * 2, 2));
}

TEST_CASE("the store serves another cache, and a damaged entry is replaced") {
  const test::ScratchFolder folder;
  const auto lines = {"matmul a=64x64 b=64x64 dtype=f16 then=bias,gelu",
                      "conv x=2x4x8x8 w=4x4x3x3 w.layout=hwio then=gelu"};
  const auto visit = [&] {
    const PlanCache cache(folder.path());
    Context context(ContextOptions{}.cache(cache));
    for (const char* line : lines) checked(context, line);
    return cache.statistics();
  };
  CHECK(visit().searched == 2);
  CHECK(visit().loaded == 2);
  std::ofstream(std::filesystem::directory_iterator(folder.path())->path(), std::ios::app)
      << "junk";
  CHECK(visit().searched == 1);
  CHECK(visit().loaded == 2);
}

TEST_CASE("pointwise work, reductions and pooling go to cuDNN where glue is forbidden") {
  Context context;
  for (const char* line : {"pointwise x=4x16x8x8 layout=nhwc then=bias,relu",
                           "reduce x=4x16x8x8 layout=nhwc axes=0x2x3 mode=sum",
                           "pool x=4x16x8x8 layout=nhwc window=2 mode=max"}) {
    const Case parsed = parse_case(std::string(line) + " forbid=glue");
    if (try_compile(context, parsed.graph, parsed.policy).plan || test::plans_for_a_tested_card()) {
      CHECK(checked(context, parsed.graph, parsed.policy).report().steps.at(0).engine.has_value());
    } else {
      test::report_skipped("no engine here takes " + parsed.text);
    }
  }
}

TEST_CASE("by default the next context finds a plan, and takes the same route") {
  const test::ScratchFolder folder;
  const test::Variable named("CUDNNKIT_CACHE", folder.path());
  const std::string line = "conv x=8x32x14x14 w=32x32x3x3 pad=1 dtype=f16 then=bias,gelu";
  Context first;
  const std::string route = checked(first, line).report().text();
  Context second;
  CHECK(checked(second, line).report().text() == route);
  CHECK(second.cache().statistics().loaded == 1);
  CHECK(second.cache().statistics().searched == 0);

  Context in_memory(ContextOptions{}.cache(PlanCache{}));
  checked(in_memory, line);
  CHECK(in_memory.cache().statistics().searched == 1);

  const auto entries = [&] {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  };
  const auto before = entries();
  checked(second, "matmul a=5x8 b=8x8 sizes=changing");
  CHECK(entries() == before);
}

TEST_CASE("a default store that cannot be used is a warning only if the user named it") {
  const auto mentions_store = [] {
    Context context;
    return checked(context, "matmul a=4x4 b=4x4").report().text().find("not stored") !=
           std::string::npos;
  };
  const test::Variable named("CUDNNKIT_CACHE", std::nullopt);
  const test::Variable cache_home("XDG_CACHE_HOME", "/proc");
  CHECK_FALSE(mentions_store());
  named.set("/proc/plans");
  CHECK(mentions_store());
}

}  // namespace
}  // namespace cudnnkit::detail
