#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "engines/engine_rules.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::applied;
using test::expect_words;
using test::has_note;
using test::replayed;

Report explained(const std::string& line, const char* card = "v100") {
  const Case parsed = parse_case(line);
  return explain(DeviceProfile::named(card), parsed.graph, parsed.policy);
}

TEST_CASE("conv + bias + ReLU is one precompiled step, even with more after it") {
  const Report fused =
      replayed("conv x=2x8x8x8 w=8x8x3x3 dtype=f16 layout=nhwc then=bias,relu").report;
  CHECK(fused.steps.size() == 1);
  CHECK_FALSE(has_note(fused, "runtime_compilation"));
  const Report longer = replayed("conv x=2x8x8x8 w=8x8x3x3 then=bias,relu,sin").report;
  CHECK(longer.steps.front().operations == "conv + add + relu");
}

TEST_CASE("a fusion that branches and joins, on which the heuristics crash, is split") {
  Graph g;
  const Value y = g.matmul(g.input("a", {1, 128, 64}), g.input("b", {1, 64, 128}));
  const Value half = g.mul(y, g.literal(0.5));
  g.output("c", g.add(half, g.mul(y, g.literal(0.25))));
  CHECK(applied(replayed(g, {}, "a100").report, "split fusion"));
}

TEST_CASE("a large problem does not settle for the catch-all engine") {
  for (const char* line :
       {"matmul a=64x512x64 b=64x64x512", "dgrad x=8x64x20x20 w=64x64x3x3 pad=0 pad.post=1"}) {
    const Route route =
        plan_route(DeviceProfile::named("v100"), data_of(parse_case(line).graph), {});
    REQUIRE_FALSE(route.steps.empty());
    for (const Step& step : route.steps) {
      if (step.plan)
        CHECK_FALSE(
            is_catch_all(facts_of(step.plan->config().graph()), facts_of(step.plan->config())));
    }
  }
}

TEST_CASE("precision and determinism hold through fallbacks") {
  const std::string conv = "conv x=8x64x28x28 w=64x64x3x3 w.layout=hwio then=gelu";
  CHECK(has_note(explained(conv + " precision=tf32", "a100"), "tensor_core"));
  CHECK_FALSE(has_note(explained(conv, "a100"), "tensor_core"));

  // Engines are banned until the choice falls on a nondeterministic one.
  Case wgrad = parse_case("wgrad x=8x64x28x28 w=64x64x3x3 dtype=bf16");
  const auto report = [&] {
    return explain(DeviceProfile::named("v100"), wgrad.graph, wgrad.policy);
  };
  while (!has_note(report(), "nondeterministic"))
    wgrad.policy.ban(report().steps.at(2).engine.value());
  wgrad.policy.determinism(Determinism::required);
  CHECK(applied(report(), "widen"));
  CHECK_FALSE(has_note(report(), "nondeterministic"));
}

TEST_CASE("a matmul that runs as a gradient takes no nondeterministic engine, even if pinned") {
  const std::string wgrad = "wgrad x=1x64x1x4096 w=64x64x1x1 pin=wgrad:20";
  REQUIRE(has_note(explained(wgrad), "nondeterministic"));
  const Report report = explained(
      "matmul a=64x4096 b=4096x64 b.layout=transposed forbid=glue pin=wgrad:20,conv:999,dgrad:999");
  REQUIRE(report.failure);
  expect_words(report.text(), {"20: nondeterministic"});
}

TEST_CASE("a policy refuses engines by their notes") {
  const std::string winograd = "conv x=8x64x28x28 w=64x64x3x3 pad=1";

  CHECK(has_note(explained(winograd + " allow=fft,winograd", "t4"), "winograd"));
  for (const char* card : {"p100", "v100", "t4", "a100", "h200"}) {
    const Report by_default = explained("conv x=32x256x28x28 w=256x256x3x3 pad=1", card);
    CHECK_FALSE(has_note(by_default, "winograd"));
    CHECK_FALSE(has_note(by_default, "fft"));
    expect_words(by_default.text(), {"often faster", "allow(EngineNote::winograd)"});
  }

  const std::string f16_conv = "conv x=8x64x28x28 w=64x64x3x3 dtype=f16 layout=nhwc";
  const Report usual = explained(f16_conv, "a100");
  REQUIRE(has_note(usual, "tensor_core"));
  CHECK_FALSE(has_note(explained(f16_conv + " refuse=tensor_core", "a100"), "tensor_core"));
  const std::string pin = cat(" pin=conv:", usual.steps.at(0).engine.value().index);
  expect_words(explained(f16_conv + " refuse=tensor_core forbid=rewriting" + pin, "a100").text(),
               {"refuses tensor_core"});
}

TEST_CASE("a 16-bit accumulation rounds once, or else the report warns") {
  const std::string line = "wgrad x=8x64x28x28 w=64x64x3x3 dtype=f16 beta=1";
  const Report usual = explained(line, "a100");
  CHECK(usual.warnings.empty());
  CHECK_FALSE(applied(usual, "alpha and beta"));

  const Report forced = explained(line + " forbid=rewriting ban=wgrad:0", "a100");
  REQUIRE(forced.warnings.size() == 1);
  expect_words(forced.warnings[0], {"wgrad", "16 bits"});
}

TEST_CASE("a long f32 sum is split, or given to an engine that splits it") {
  CHECK(applied(replayed("matmul a=2x300001 b=300001x3 pin=wgrad:999").report, "split long sum"));
  CHECK(applied(replayed("conv x=1x40000x2x2 w=3x40000x2x2 then=bias").report, "split long sum"));
  CHECK(applied(replayed("dgrad x=1x2x1x3 w=140000x2x1x1 layout=nhwc").report, "split long sum"));
  const Report wgrad = explained("wgrad x=1x1x128x128x128 w=1x1x3x3x3 pad=1 forbid=glue", "h200");
  CHECK(wgrad.steps.at(0).engine.value().index != 67);
}

TEST_CASE("the cap that a report asks for is the least that works") {
  const std::string line = "conv x=8x64x28x28 w=64x64x3x3 dtype=f16 w.layout=hwio w.constant=1";
  constexpr std::size_t filter_bytes = 64 * 64 * 3 * 3 * 2;
  REQUIRE(explained(line, "a100").workspace > 4 * filter_bytes);
  expect_words(explained(line + " workspace=0", "a100").failure.value(),
               {cat("cap to ", filter_bytes, " bytes")});
}

TEST_CASE("what no card could hold is refused before cuDNN is asked") {
  const DeviceProfile card = DeviceProfile::named("v100");
  for (const char* line :
       {"matmul a=1048576x1048576 b=1048576x1048576", "matmul a=500000x500000 b=500000x500000",
        "matmul a=1048576x1048576 b=1048576x1 a.strides=0x0",
        "conv x=1048576x64x128x128 w=1x64x1x1", "softmax x=1048576x1048576"}) {
    const Case problem = parse_case(line);
    const test::CallLog log;
    expect_words(explain(card, problem.graph).failure.value(), {"1 TiB", "tiles"});
    CHECK(log.count("cudnnBackendFinalize") == 1);  // The profile's own descriptor.
  }
}

TEST_CASE("intermediates and packed constants count toward the workspace cap") {
  CHECK(replayed("conv x=2x4x8x8 w=4x4x3x3 then=gelu workspace=0").report.workspace == 0);
  for (const char* constant : {"", " w.constant=1"}) {
    const std::string line = std::string("conv x=1x16x8x8 w=16x16x3x3 w.layout=hwio") + constant;
    const Report refused = explained(line + " workspace=1024");
    REQUIRE(refused.failure);
    expect_words(*refused.failure, {"raise the workspace cap to"});
    CHECK(replayed(line + " workspace=9216").report.workspace <= 9216);
  }
}

TEST_CASE("with no route, the report names the card, the reasons and the one change needed") {
  const Report no_glue = explained(
      "conv x=1x2x4x4 w=2x2x3x3 w.layout=hwio forbid=glue deterministic=1 workspace=1MiB");
  REQUIRE(no_glue.failure);
  CHECK(no_glue.steps.empty());
  expect_words(no_glue.text(), {"V100", "cuDNN 9.", "w f32[2,2,3,3]", "forbids glue",
                                "It would run if you allow glue."});
  expect_words(explained("matmul a=4x4 b=4x4 forbid=rewriting").text(),
               {"allow rewriting", "the card itself"});
  expect_words(explained("attention q=1x2x8x8 k=1x2x8x8 dtype=f64 forbid=rewriting").text(),
               {"allow rewriting"});
  expect_words(explained("pointwise x=4x4 then=relu forbid=runtime_compilation").text(),
               {"allow run-time compilation"});
  const std::string text = explained("conv x=1x8x8x8 w=8x8x3x3 pin=conv:1000").text();
  expect_words(text, {"pinned"});
  CHECK(std::count(text.begin(), text.end(), '\n') < 24);
}

TEST_CASE("an engine can be banned or pinned") {
  const std::string line = "conv x=2x8x8x8 w=8x8x3x3";
  const auto engine_of = [](const std::string& text) {
    return replayed(text).report.steps.at(0).engine.value().index;
  };
  const std::int64_t first = engine_of(line);
  const std::int64_t second = engine_of(line + " ban=conv:" + std::to_string(first));
  CHECK(second != first);
  CHECK(engine_of(line + " pin=conv:" + std::to_string(second)) == second);
}

TEST_CASE("the report says which route was taken and why, as text and as JSON") {
  const Report report = explained("matmul a=8x2x2 b=8x2x2 then=gelu forbid=cublas");
  CHECK(applied(report, "matmul as convolution"));
  expect_words(report.text(), {"cuDNN conv engine", "glue kernel", "Not taken", "the card itself"});
  const auto json = nlohmann::json::parse(report.json());
  CHECK(json["failure"].is_null());
  CHECK(json["steps"][0]["engine"]["index"] == report.steps[0].engine.value().index);
  CHECK(json["steps"][1]["engine"].is_null());
  CHECK(json["not_taken"].size() == report.not_taken.size());
}

TEST_CASE("a route is found again under a cap of the workspace that it reports") {
  Graph g;
  Value y = g.input("x", {256, 64});
  for (const std::int64_t width : {128, 128, 256, 64})
    y = g.matmul(y, g.input(y.name() + " weights", {y.dims()[1], width}));
  g.output("y", y);
  const DeviceProfile card = DeviceProfile::named("h200");
  const Report report = explain(card, g);
  CHECK(explain(card, g, Policy{}.max_workspace(report.workspace)).text() == report.text());
}

TEST_CASE("a summary counts the steps by kind, and stays short") {
  Graph g;
  Value y = g.input("x", {8, 8});
  for (int i = 0; i < 200; ++i) y = g.matmul(y, y);
  g.output("y", y);
  const Report report = explain(DeviceProfile::named("t4"), g);
  CHECK(report.summary().find("200 x matmul, cuBLASLt") != std::string::npos);
  CHECK(report.summary().size() < 400);
}

TEST_CASE("a pin that no step can use gets a warning") {
  const auto warnings = [](const char* line) { return test::replayed(line, "t4").report.warnings; };
  CHECK(warnings("matmul a=8x8 b=8x8 pin=matmul:999").at(0).find("pins matmul engine 999") !=
        std::string::npos);
  CHECK(warnings("conv x=1x4x6x6 w=4x4x3x3 pin=conv:0").empty());
}

TEST_CASE("planning for a card that the stack cannot run warns") {
  CHECK(explained("matmul a=2x2 b=2x2").warnings.empty() ==
        !stack_mismatch("", {7, 0}, loaded_stack()));
  CHECK(explained("matmul a=2x2 b=2x2", "a100").warnings.empty());
}

TEST_CASE("ten times the operations ask no more than ten times as much of cuDNN") {
  const auto calls = [](int layers) {
    Graph g;
    Value y = g.input("x", {8, 8});
    for (int i = 0; i < layers; ++i)
      y = g.tanh(g.matmul(y, g.input("w" + std::to_string(i), {8, 8})));
    g.output("y", y);
    const test::CallLog log;
    CHECK(explain(DeviceProfile::named("v100"), g).steps.size() == std::size_t{2} * layers);
    long total = 0;
    for (const auto& [function, count] : log.attempts()) total += count;
    return total;
  };
  CHECK(calls(500) <= 10 * calls(50));
}

}  // namespace
}  // namespace cudnnkit::detail
