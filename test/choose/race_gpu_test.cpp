#include <doctest/doctest.h>

#include <filesystem>

#include "core/text.hpp"
#include "driver/stream.hpp"
#include "robustness/counting_allocator.hpp"
#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "support/gpu.hpp"
#include "support/rehearsal.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"
#include "support/scratch_folder.hpp"
#include "support/stream.hpp"

namespace cudnnkit::detail {
namespace {

constexpr const char* layer = "conv x=8x32x28x28 w=32x32x3x3 pad=1";

// The race is all that times while compiling.
long timings_in(Context& context, const std::string& line) {
  const Case problem = parse_case(line);
  const test::CallLog log;
  compile(context, problem.graph, problem.policy);
  return log.count("cudaEventElapsedTime");
}

TEST_CASE(
    "a default compile races large products, norms and attentions, and the winners are right") {
  Context context = test::unrehearsed_context();
  for (const char* line :
       {layer, "conv x=4x3x96x96 w=20x3x7x7 stride=2 pad=3 dtype=f16 then=bias,relu",
        "dgrad x=4x48x28x28 w=48x24x3x3 pad=1 groups=2 dtype=f16 layout=nhwc",
        "wgrad x=8x32x28x28 w=32x1x5x5 groups=32 beta=1", "matmul a=1576x2048 b=2048x2 then=bias",
        "matmul a=197x999 b=999x384 dtype=f16 then=bias,gelu"}) {
    INFO(std::string(line));
    CHECK(timings_in(context, line) > 1);
    test::checked(context, line);
  }
  // These have rivals only on a card where cuDNN has engines for them.
  for (const char* line :
       {"rms_norm x=16384x64 dtype=f16", "attention q=4x8x128x64 k=4x8x128x64 dtype=f16"}) {
    INFO(std::string(line));
    const long timings = timings_in(context, line);
    CHECK((timings > 0 || !is_tested(current_card().capability, cudnn_version())));
    test::checked(context, line);
  }
}

TEST_CASE("determinism, changing sizes and small products are not raced") {
  Context context;
  CHECK(timings_in(context, cat(layer, " deterministic=1")) == 0);
  CHECK(timings_in(context, cat(layer, " sizes=changing")) == 0);
  CHECK(timings_in(context, "conv x=2x4x8x8 w=4x4x3x3") == 0);
}

TEST_CASE("a region that another process has raced is not raced again") {
  const test::ScratchFolder folder;
  Context first(ContextOptions{}.cache(PlanCache(folder.path())));
  CHECK(timings_in(first, layer) > 0);
  const Report raced = test::checked(first, layer).report();

  Graph renamed;
  renamed.output("c", renamed.conv(renamed.input("a", {8, 32, 28, 28}),
                                   renamed.input("b", {32, 32, 3, 3}), Conv{}.padding(1)));
  Context second(ContextOptions{}.cache(PlanCache(folder.path())));
  const test::CallLog log;
  const Report report = compile(second, renamed).report();
  CHECK(second.cache().statistics().searched == 1);
  CHECK(log.count("cudaEventElapsedTime") == 0);
  REQUIRE(report.steps.size() == raced.steps.size());
  for (std::size_t i = 0; i < report.steps.size(); ++i)
    CHECK(report.steps[i].knobs == raced.steps[i].knobs);
}

TEST_CASE("in a capture the first row is taken, nothing is recorded, and nothing is stored") {
  const test::ScratchFolder folder;
  const Stream stream;
  Context context(ContextOptions{}.stream(stream.raw()).cache(PlanCache(folder.path())));
  test::require_cuda(cudaStreamBeginCapture(stream.raw(), cudaStreamCaptureModeRelaxed));
  const Plan plan = compile(context, parse_case(layer).graph,
                            Policy{}.max_workspace(0).self_check(SelfCheck::never));
  CHECK(test::end_capture(stream.raw()) == 0);
  test::expect_words(plan.report().text(), {"the race", "captured"});
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("the race takes its memory from the allocator and gives it back, or does without") {
  for (const std::size_t largest : {std::size_t{0}, std::size_t{1} << 30}) {
    const auto allocator = std::make_shared<test::CountingAllocator>();
    allocator->largest_block = largest;
    Context context(ContextOptions{}.allocator(allocator));
    CHECK((timings_in(context, cat(layer, " workspace=0")) > 0) == (largest > 0));
    CHECK(allocator->bytes_held == 0);
  }
}

TEST_CASE("the self-check covers glue and cuBLASLt, and drops a runner that fails") {
  const std::string line = "matmul a=24x32 b=32x16 then=gelu self_check=always";
  Context context;
  const Report sound = test::checked(context, line).report();
  REQUIRE(sound.steps.size() == 2);
  for (const Report::Step& step : sound.steps) CHECK(step.self_checked);
  if (sound.steps[0].runner != Report::Runner::cublas)
    return test::report_skipped("this build has no cuBLASLt");

  constexpr int not_supported = 15;
  Context fresh;
  const test::CallLog log(test::failing("cublasLtMatmul", 0, not_supported));
  const Report report = test::checked(fresh, line).report();
  test::expect_words(report.summary(), {"cuBLASLt failed the self-check", "would not launch"});
}

}  // namespace
}  // namespace cudnnkit::detail
