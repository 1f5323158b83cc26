// What the GPU tests take for granted of a route, checked on each profile, so that they also pass
// on cards that the project does not have. Each case names the test that it stands for.

#include <doctest/doctest.h>

#include "choose/planner.hpp"
#include "robustness/workloads.hpp"
#include "support/cards.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using Runner = Report::Runner;

void on_each_card(const Graph& graph, const Policy& policy,
                  const std::function<bool(const Report&)>& holds, int least_major = 6) {
  for (const test::TestCard& card : test::cards()) {
    if (card.target.compute_capability().major < least_major) continue;
    const Report report = plan_route(card.target, data_of(graph), policy).report;
    CHECK_MESSAGE((!report.failure && holds(report)), report.text());
  }
}

void on_each_card(const std::string& line, const std::function<bool(const Report&)>& holds,
                  int least_major = 6) {
  INFO(line);
  const Case parsed = parse_case(line);
  on_each_card(parsed.graph, parsed.policy, holds, least_major);
}

bool has_runner(const Report& report, Runner runner) {
  return std::any_of(report.steps.begin(), report.steps.end(),
                     [&](const Report::Step& step) { return step.runner == runner; });
}

bool is_one_engine(const Report& report) {
  return report.steps.size() == 1 && report.steps[0].engine;
}

TEST_CASE(
    "self_check, known_faults and cache: a small convolution is one engine, and there are others") {
  for (const char* policy : {"", " workspace=0", " ban=conv:0"})
    on_each_card(std::string("conv x=2x4x8x8 w=4x4x3x3") + policy, is_one_engine);
  on_each_card("wgrad x=8x32x28x28 w=32x32x3x3 forbid=rewriting,runtime_compilation",
               is_one_engine);
  on_each_card(
      "wgrad x=8x32x28x28 w=32x32x3x3 forbid=rewriting,runtime_compilation deterministic=1",
      is_one_engine);
  on_each_card("matmul a=16x1024 b=1024x256 then=bias,relu deterministic=1 workspace=512KiB",
               [](const Report& report) { return report.workspace <= 512 << 10; });
}

TEST_CASE("out_of_memory: one problem has a route that takes memory and one that takes none") {
  const std::string line = "dgrad x=8x64x28x28 w=64x64x3x3 pad=0 pad.post=1";
  on_each_card(line, [](const Report& report) { return report.workspace > 0; });
  on_each_card(line + " workspace=0", [](const Report& report) { return report.workspace == 0; });
}

TEST_CASE("faults, constants and capture: the small layers take glue, memory and an engine") {
  on_each_card(test::small_layer(), {}, [](const Report& report) {
    return report.workspace > 0 && has_runner(report, Runner::glue) &&
           has_runner(report, Runner::cudnn);
  });
  on_each_card(test::small_matmul(), Policy{}.forbid(Feature::cublas),
               [](const Report& report) { return has_runner(report, Runner::cudnn); });
  on_each_card("conv x=1x2x1x1 w=2x2x1x1 w.layout=hwio w.constant=1 then=bias",
               [](const Report& report) { return report.steps.at(0).operations == "copy (once)"; });
}

TEST_CASE(
    "changing_sizes: 16-bit matmuls take no engine, which each new size would have to check") {
  for (const char* line : {"matmul a=4x197x768 b=768x3072 dtype=f16 then=bias,gelu",
                           "attention q=2x4x197x64 k=2x4x197x64 dtype=bf16 causal=top_left"}) {
    on_each_card(std::string(line) + " sizes=changing",
                 [](const Report& report) { return !has_runner(report, Runner::cudnn); });
  }
}

TEST_CASE(
    "changing_sizes and products: a policy keeps out engines that compile, FFTs and Winograd") {
  on_each_card("matmul a=512x64 b=64x64 dtype=f16 then=bias,gelu sizes=changing",
               [](const Report& report) { return !test::has_note(report, "runtime_compilation"); });
  for (const char* line :
       {"conv x=32x256x28x28 w=256x256x3x3 pad=1", "conv x=32x128x28x28 w=128x128x5x5 pad=2"})
    on_each_card(line, [](const Report& report) {
      return !test::has_note(report, "fft") && !test::has_note(report, "winograd");
    });
  on_each_card("matmul a=512x512 b=512x512 forbid=glue", [](const Report& report) {
    return !has_runner(report, Runner::glue) && !has_runner(report, Runner::cublas);
  });
}

TEST_CASE("huge: a batch past 2^31 elements has a route") {
  on_each_card("conv x=33x1x1024x1024 w=64x1x1x1 dtype=f16",
               [](const Report& report) { return !report.steps.empty(); });
}

}  // namespace
}  // namespace cudnnkit::detail
