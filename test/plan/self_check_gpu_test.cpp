// When the self-check runs, what it reports and remembers, and what it leaves alone.
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>

#include "backend/by_name.hpp"
#include "backend/catalogue.hpp"
#include "backend/each_engine.hpp"
#include "backend/problems.hpp"
#include "check/check_engine.hpp"
#include "choose/planner.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/stream.hpp"
#include "driver/versions.hpp"
#include "engines/engine_rules.hpp"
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
#include "support/stream.hpp"

namespace cudnnkit::detail {
namespace {

using test::CallLog;
using test::expect_words;

constexpr const char* launch = "cudnnBackendExecute";
// An f32 product runs on usual numbers, and on NaNs and infinities.
constexpr int launches_in_check = 2;

Graph small_conv() { return parse_case("conv x=2x4x8x8 w=4x4x3x3").graph; }
Policy always() { return Policy{}.self_check(SelfCheck::always); }
bool is_checked(const Plan& plan) { return plan.report().steps.at(0).self_checked; }
std::int64_t engine_of(const Plan& plan) { return plan.report().steps.at(0).engine.value().index; }
test::Fault first_launch_fails() { return test::failing(launch, 0, CUDNN_STATUS_NOT_SUPPORTED); }

TEST_CASE("the policy says which steps are checked") {
  Context context;
  const bool tested = test::plans_for_a_tested_card();
  CHECK(is_checked(compile(context, small_conv())) == !tested);
  CHECK(is_checked(compile(context, small_conv(), always())));
  const Graph fused =
      parse_case("conv x=2x16x8x8 w=16x16x3x3 dtype=f16 layout=nhwc then=abs").graph;
  const Plan plan = compile(context, fused);
  for (const Report::Step& step : plan.report().steps) {
    const bool compiles =
        std::count(step.notes.begin(), step.notes.end(), "runtime_compilation") > 0;
    CHECK(step.self_checked == (compiles || !tested));
  }
  Context fresh;
  const CallLog log;
  CHECK_FALSE(is_checked(compile(fresh, fused, Policy{}.self_check(SelfCheck::never))));
  CHECK(log.attempts().count(launch) == 0);
}

TEST_CASE("attention, norms and epilogues with numbers can be checked") {
  Context context;
  for (const char* line : {
           "attention q=2x4x96x64 k=2x2x128x64 dtype=f16 causal=bottom_right lengths=100x128",
           "attention_backward q=2x4x128x64 k=2x4x128x64 dtype=f16 causal=top_left",
           "layer_norm x=4096x4096 dtype=f16",
           "matmul a=64x64 b=64x64 dtype=f16 then=scalar,bias,gelu",
           "wgrad x=32x64x28x28 w=64x64x3x3 pad=1 dtype=f16 layout=nhwc beta=1",
       }) {
    const Plan plan = test::checked(context, cat(line, " self_check=always"));
    INFO(plan.report().text());
    CHECK(plan.report().text().find("failed the self-check") == std::string::npos);
    for (const Report::Step& step : plan.report().steps)
      CHECK((step.self_checked || step.runner == Report::Runner::glue));
  }
}

TEST_CASE("an engine that fails only on very negative scores is caught") {
  const KnownFaultsIgnored unaided;
  const backend::Handle handle;
  const test::AttentionTensors half_a_tile({1, 1, 64, 64}, {1, 1, 64, 64});
  const backend::OperationGraph graph =
      test::graph_of(handle, half_a_tile.backward().scale(0.125).build());
  const auto all = [](double number) { return test::Numbers(64 * 64, number); };
  const test::Contents inputs{
      {"q", all(1)},   {"k", all(-4)},
      {"v", all(1)},   {"o", all(1)},
      {"d_o", all(1)}, {half_a_tile.statistics.name(), test::Numbers(64, std::log(64.0) - 32)}};
  bool has_fault = false;
  for (const backend::ExecutionPlan& plan :
       test::plan_of_each_engine(graph, Policy{}.self_check(SelfCheck::never))) {
    if (!std::isnan(test::Launch(plan, inputs).run().at("dq")[0])) continue;
    has_fault = true;
    expect_words(check_engine(plan, {handle}).value().message, {"very negative scores"});
  }
  if (!has_fault) test::report_skipped("no engine here fails on very negative scores");
}

TEST_CASE("an engine that mishandles a NaN or overflows on the way is caught, and has a rule") {
  const backend::Handle handle;
  struct Trial {
    const char* line;
    const char* words;
  };
  for (const Trial& trial : {
           Trial{"conv x=2x32x14x14 w=32x32x3x3 pad=1 then=bias,relu", "NaNs and infinities"},
           {"dgrad x=2x32x14x14 w=32x32x3x3 pad=1 stride=2 dtype=f16 layout=nhwc",
            "NaNs and infinities"},
           {"matmul a=71x4096 b=4096x82 dtype=f16", "near the largest f16"},
       }) {
    const Case parsed = parse_case(cat(trial.line, " forbid=glue,rewriting,runtime_compilation"));
    const Route first = plan_route(handle, data_of(parsed.graph), parsed.policy);
    if (first.report.failure) {
      test::report_skipped(cat("no engine here takes ", trial.line));
      continue;
    }
    bool has_fault = false;
    for (const Route& route : with_every_engine(first, parsed.policy, Deviations::last_resort)) {
      const backend::ExecutionPlan& plan = route.steps.at(0).plan.value();
      const std::string seen = check_engine(plan, {handle}).value().message;
      INFO(trial.line, " on engine ", plan.config().engine().index(), ": ", seen);
      has_fault |= seen.find(trial.words) != std::string::npos;
      const GraphFacts graph = facts_of(plan.config().graph());
      if (is_tested(graph.card, cudnn_version()))
        CHECK((seen.empty() || known_deviation(graph, facts_of(plan.config()))));
    }
    if (!has_fault) test::report_skipped(cat("no engine here has that fault on ", trial.line));
  }
}

TEST_CASE("an engine that will not launch is dropped and reported, and the search goes on") {
  Context context;
  const Graph graph = small_conv();
  const std::int64_t first =
      engine_of(compile(context, graph, Policy{}.self_check(SelfCheck::never)));
  const CallLog log(first_launch_fails());
  const Plan plan = test::checked(context, graph, always());
  CHECK(engine_of(plan) != first);
  CHECK(is_checked(plan));
  REQUIRE(plan.report().failed_engines.size() == 1);
  const Report::FailedEngine& failed = plan.report().failed_engines[0];
  CHECK(failed.engine.index == first);
  expect_words(plan.report().summary(),
               {"failed the self-check", "would not launch", failed.case_line});
  expect_words(plan.report().json(), {"failed_engines", failed.case_line});
  Context live = test::unrehearsed_context();
  CHECK(engine_of(test::checked(live, failed.case_line)) == first);
}

TEST_CASE("the cache and the store remember verdicts") {
  const test::ScratchFolder folder;
  const auto on_store = [&] { return Context(ContextOptions{}.cache(PlanCache(folder.path()))); };
  Context first = on_store();
  const std::int64_t engine = [&] {
    const CallLog log(first_launch_fails());
    return engine_of(compile(first, small_conv(), always()));
  }();

  const CallLog log;
  CHECK(engine_of(compile(first, small_conv(), always().max_workspace(1 << 30))) == engine);
  Context later = on_store();
  const Plan loaded = compile(later, small_conv(), always());
  CHECK(later.cache().statistics().loaded == 1);
  CHECK(engine_of(loaded) == engine);
  CHECK(is_checked(loaded));
  CHECK(loaded.report().failed_engines.size() == 1);
  CHECK(log.attempts().count(launch) == 0);
}

TEST_CASE("a stored plan that was never checked is checked once, and replaced if it fails") {
  const test::ScratchFolder folder;
  const auto compiled = [&](const Policy& policy) {
    Context context(ContextOptions{}.cache(PlanCache(folder.path())));
    return compile(context, small_conv(), policy);
  };
  const std::int64_t stored = engine_of(compiled(Policy{}.self_check(SelfCheck::never)));
  SUBCASE("it passes") {
    const CallLog log;
    CHECK(is_checked(compiled(always())));
    CHECK(engine_of(compiled(always())) == stored);
    CHECK(log.count(launch) == launches_in_check);
  }
  SUBCASE("it fails") {
    const CallLog log(first_launch_fails());
    CHECK(engine_of(compiled(always())) != stored);
    CHECK(engine_of(compiled(Policy{})) != stored);
  }
}

TEST_CASE("with no memory it is skipped, said so, and made at the next compile") {
  const auto allocator = std::make_shared<test::CountingAllocator>();
  Context context(ContextOptions{}.allocator(allocator));
  const Policy policy = always().max_workspace(0);
  allocator->largest_block = 0;
  const Plan unchecked = compile(context, small_conv(), policy);
  CHECK_FALSE(is_checked(unchecked));
  expect_words(unchecked.report().text(), {"self-check", "skipped", "no memory"});
  allocator->largest_block = 1 << 30;
  const Plan checked = compile(context, small_conv(), policy);
  CHECK(is_checked(checked));
  CHECK(checked.report().workspace == 0);
  CHECK(allocator->bytes_held == 0);
}

TEST_CASE("a launch that lacks memory does not condemn the engine") {
  Context context;
  const CallLog log(test::failing(launch, 0, CUDNN_STATUS_ALLOC_FAILED));
  const Plan unchecked = compile(context, small_conv(), always());
  CHECK(unchecked.report().failed_engines.empty());
  CHECK_FALSE(is_checked(unchecked));
  const Plan checked = compile(context, small_conv(), always());
  CHECK(is_checked(checked));
  CHECK(engine_of(checked) == engine_of(unchecked));
}

TEST_CASE("inside a capture it is skipped, said so, and records nothing") {
  const Stream stream;
  Context context(stream.raw());
  test::require_cuda(cudaStreamBeginCapture(stream.raw(), cudaStreamCaptureModeRelaxed));
  const Plan plan = compile(context, small_conv(), always().max_workspace(0));
  CHECK(test::end_capture(stream.raw()) == 0);
  CHECK_FALSE(is_checked(plan));
  expect_words(plan.report().text(), {"self-check", "skipped", "captured"});
}

TEST_CASE("a device fault is not hidden, and names the engine and its ban") {
  Context context;
  bool launched = false;
  const CallLog log([&](const std::string& function, long) {
    launched = launched || function == launch;
    return launched && function == "cudaStreamSynchronize" ? cudaErrorIllegalAddress : cudaSuccess;
  });
  test::expect_error(ErrorKind::device_fault, {"conv engine", "Policy::ban", "ban=conv:"},
                     [&] { return compile(context, small_conv(), always()); });
}

TEST_CASE("the winner of a race is checked, and a first row that will not launch is dropped") {
  Context context;
  const CallLog log([](const std::string& function, long occurrence) {
    return function == launch && occurrence < 2 ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
  });
  const Plan plan =
      test::checked(context, small_conv(), Policy{}.tune({std::chrono::milliseconds(200), {}}));
  CHECK(plan.report().failed_engines.size() == 1);
  CHECK(test::checked(context, small_conv(), always().tune({std::chrono::milliseconds(200), {}}))
            .report()
            .steps.at(0)
            .self_checked);
}

TEST_CASE("first_plan checks an engine as compile does") {
  const auto tensor = [](const char* name, const Dims& dims) {
    return backend::TensorBuilder(name, f32, dims).build();
  };
  const backend::Handle handle;
  const backend::OperationGraph graph =
      backend::OperationGraphBuilder(handle)
          .add(backend::ConvBuilder::forward(tensor("x", {2, 4, 8, 8}), tensor("w", {4, 4, 3, 3}),
                                             tensor("y", {2, 4, 6, 6}), Conv{})
                   .build())
          .build();
  const CallLog log(first_launch_fails());
  const std::int64_t first =
      backend::first_plan(graph, Policy{}.self_check(SelfCheck::never)).config().engine().index();
  CHECK(log.attempts().count(launch) == 0);
  CHECK(backend::first_plan(graph, always()).config().engine().index() != first);
  CHECK(log.count(launch) == launches_in_check);
}

}  // namespace
}  // namespace cudnnkit::detail
