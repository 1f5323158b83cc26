#include <doctest/doctest.h>

#include <fstream>

#include "robustness/counting_allocator.hpp"
#include "seam/device.hpp"
#include "seam/versions.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"
#include "support/scratch_folder.hpp"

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
  Context context;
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
  CHECK(report.text().find("nondeterministic, workspace") == std::string::npos);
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
                     {"was not tuned"});
  CHECK(std::filesystem::is_empty(folder.path()));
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
  if (before_ampere(current_card().capability))
    return test::report_skipped("these engines need Ampere");
  Context context;
  for (const char* line : {"pointwise x=4x16x8x8 layout=nhwc then=bias,relu",
                           "reduce x=4x16x8x8 layout=nhwc axes=0x2x3 mode=sum",
                           "pool x=4x16x8x8 layout=nhwc window=2 mode=max"}) {
    CHECK(checked(context, std::string(line) + " forbid=glue")
              .report()
              .steps.at(0)
              .engine.has_value());
  }
}

}  // namespace
}  // namespace cudnnkit::detail
