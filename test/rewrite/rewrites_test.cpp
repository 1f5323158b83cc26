#include <doctest/doctest.h>

#include "core/strides.hpp"
#include "plan/estimate.hpp"
#include "plan/tidy_strides.hpp"
#include "rewrite/forcing_cases.hpp"
#include "rewrite/random_layer.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

using test::applied;
using test::replayed;

TEST_CASE("each rewrite is offered, and every route replays to the right numbers") {
  for (const test::Forcing& forcing : test::forcing_cases()) {
    INFO(std::string(forcing.line));
    const Case parsed = parse_case(forcing.line);
    const GraphData& data = data_of(parsed.graph);
    bool offered = false;
    for (const Route& route : every_route(DeviceProfile::named("a100"), data, parsed.policy)) {
      offered = offered || applied(route.report, forcing.rewrite);
      const Verdict verdict = check_on_host(data, route, {parsed.policy});
      CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
    }
    CHECK(offered);
  }
}

TEST_CASE("a matmul becomes a convolution with no copy for every mix of transposes") {
  for (const char* sizes : {"a=5x7 b=7x3", "a=4x5x7 b=7x3", "a=5x7 b=4x7x3"}) {
    for (unsigned mix = 0; mix < 8; ++mix) {
      std::string line = std::string("matmul ") + sizes;
      if ((mix & 1U) != 0) line += " a.layout=transposed";
      if ((mix & 2U) != 0) line += " b.layout=transposed";
      if ((mix & 4U) != 0) line += " c.layout=transposed";
      INFO(line);
      const Route route = replayed(line);
      CHECK(applied(route.report, "matmul as convolution"));
      CHECK(route.steps.size() == 1);
    }
  }
}

TEST_CASE("bf16 is widened before Ampere and not after") {
  const char* const line = "conv x=2x8x6x6 w=8x8x3x3 dtype=bf16";
  CHECK(applied(replayed(line, "t4").report, "widen"));
  CHECK_FALSE(applied(replayed(line, "a100").report, "widen"));
}

TEST_CASE("random small layers replay to the right numbers on every route") {
  for (std::uint64_t seed = 1; seed <= 84; ++seed) {
    const Case parsed = parse_case(test::random_layer(seed));
    INFO(parsed.text);
    const GraphData& data = data_of(parsed.graph);
    for (const Route& route : test::routes_for_speed(DeviceProfile::named("a100"), parsed)) {
      const Verdict verdict = check_on_host(data, route, {parsed.policy});
      CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
    }
  }
}

TEST_CASE("the estimate picks the route, and a policy keeps products on cuDNN") {
  const auto takes = [](const std::string& line, const char* rewrite, const char* card = "a100") {
    const Case parsed = parse_case(line);
    const Report report = explain(DeviceProfile::named(card), parsed.graph, parsed.policy);
    REQUIRE_MESSAGE(!report.failure, report.text());
    return applied(report, rewrite);
  };
  for (const char* batch : {"4", "5"}) {
    const std::string depthwise = cat("conv x=", batch, "x1000x32x32 w=1000x1x31x31 groups=1000");
    CHECK(takes(depthwise, "direct convolution"));
    CHECK(takes("conv x=8x512x4096 w=512x1x127 pad=63 groups=512", "direct convolution"));
    CHECK(takes(depthwise, "direct convolution", "v100"));
    CHECK_FALSE(takes(depthwise + " forbid=glue", "direct convolution"));
  }
  CHECK(takes("conv x=1x64x270x480 w=3x64x9x9 pad=4 then=bias", "direct convolution"));
  CHECK(takes("dgrad x=8x3x128x128 w=96x3x3x3 pad=1", "direct convolution"));
  CHECK_FALSE(takes("conv x=1x2048x14x14 w=3x2048x3x3 pad=1", "direct convolution"));
  for (const char* op : {"conv", "dgrad", "wgrad"}) {
    const std::string grouped = cat(op, " x=16x192x56x56 w=192x24x3x3 pad=1 groups=8");
    CHECK(takes(grouped, "direct convolution"));
    CHECK_FALSE(takes(grouped + " precision=tf32", "direct convolution"));
    CHECK_FALSE(takes(grouped + " dtype=f16", "direct convolution"));
  }
  const std::string batched = "matmul a=64x512x64 b=64x64x512";
  CHECK(takes(batched, "cuBLASLt"));
  CHECK_FALSE(takes(batched, "cuBLASLt", "v100"));
  CHECK_FALSE(takes(batched + " forbid=glue", "cuBLASLt"));
  CHECK_FALSE(takes(batched + " pin=conv:0", "cuBLASLt"));
  CHECK(takes("conv x=64x3x224x224 w=768x3x16x16 stride=16 dtype=f16", "unfold"));
  CHECK_FALSE(takes("conv x=32x64x56x56 w=64x64x3x3 dtype=f16 layout=nhwc", "unfold"));
  const std::string regnet = "conv x=32x432x28x28 w=432x48x3x3 pad=1 groups=9 dtype=f16";
  CHECK(takes(regnet, "pad groups", "h200"));
  CHECK_FALSE(takes(regnet, "pad groups", "v100"));
  CHECK_FALSE(takes("conv x=32x512x28x28 w=512x64x3x3 pad=1 groups=8 dtype=f16", "pad groups"));
  CHECK(takes("wgrad x=32x3x224x224 w=1024x3x14x14 stride=14", "cuBLASLt", "h200"));
  CHECK(takes("dgrad x=2x3x448x448 w=1024x3x14x14 stride=14 dtype=f16", "fold patches"));
  CHECK_FALSE(takes("dgrad x=2x3x449x448 w=1024x3x14x14 stride=14 dtype=f16", "fold patches"));
  CHECK_FALSE(takes("dgrad x=64x1x96x96 w=116x1x7x7 pad=3 stride=2 layout=nhwc",
                    "direct convolution", "h200"));
  CHECK(takes("wgrad x=1x24x28x28x28 w=96x24x3x3x3 pad=1 deterministic=1", "cuBLASLt"));
  CHECK(takes("conv x=16x116x16000 w=32x116x1 dtype=bf16", "cuBLASLt"));
  CHECK(takes("conv x=64x116x14x14 w=116x116x1x1 dtype=f16 layout=nhwc", "cuBLASLt"));
  CHECK(takes("conv x=32x192x80x80 w=58x192x1x1 dtype=f16 then=bias,relu", "cuBLASLt"));
  CHECK_FALSE(takes("matmul a=32x6400x192 b=192x64 dtype=f16", "cuBLASLt"));
  CHECK_FALSE(takes("conv x=64x128x14x14 w=120x128x1x1 dtype=f16 layout=nhwc", "cuBLASLt"));
}

TEST_CASE("tensor cores go before cuDNN's first choice where they should be many times faster") {
  // For this profile, cuDNN 9.10.2 builds five engines for the layer, and none uses tensor cores.
  if (cudnn_version() < Version{9, 19, 0}) {
    return test::report_skipped("tensor cores for a filter of 128 taps, before cuDNN 9.19");
  }
  const Case layer = parse_case("conv x=8x768x499 w=768x48x128 pad=64 groups=16 dtype=f16");
  const Report report = explain(DeviceProfile::named("h200"), layer.graph);
  CHECK_MESSAGE(test::has_note(report, "tensor_core"), report.text());
}

TEST_CASE("an FFT is preferred for large filters over many true-f32 images") {
  const auto preferred = [](const char* line) {
    const DeviceProfile card = DeviceProfile::named("a100");
    const Case parsed = parse_case(line);
    const Route route = plan_route(card, data_of(parsed.graph), parsed.policy);
    REQUIRE(route.steps.size() == 1);
    return preferred_transform(route.steps[0].region, card.compute_capability());
  };
  CHECK(preferred("dgrad x=128x64x27x27 w=192x64x5x5 pad=2") == Method::fft);
  CHECK(preferred("conv x=32x128x56x56 w=128x128x7x7 pad=3") == Method::fft);
  CHECK(preferred("conv x=32x256x28x28 w=256x256x3x3 pad=1") == Method::winograd);
  CHECK_FALSE(preferred("conv x=2x64x112x112 w=512x64x3x3 pad=1"));
  CHECK_FALSE(preferred("conv x=1x64x270x480 w=32x64x5x5 pad=2"));
  CHECK_FALSE(preferred("conv x=128x64x27x27 w=192x64x5x5 pad=2 stride=2"));
  CHECK_FALSE(preferred("conv x=128x64x27x27 w=192x64x5x5 pad=2 layout=nhwc precision=tf32"));
}

TEST_CASE("a 1x1 convolution whose epilogue reads its filter is right on every route") {
  Graph graph;
  const Value w = graph.input("w", {6, 6, 1, 1});
  graph.output("y", graph.add(graph.conv(graph.input("x", {6, 6, 1, 1}), w), w));
  for (const Route& route : every_route(DeviceProfile::named("a100"), data_of(graph), {})) {
    const Verdict verdict = check_on_host(data_of(graph), route);
    CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
  }
}

TEST_CASE("a matmul with an epilogue gets tf32x3 if it asks") {
  const Case layer = parse_case("matmul a=512x512 b=512x512 then=bias,relu precision=tf32x3");
  CHECK(applied(explain(DeviceProfile::named("a100"), layer.graph, layer.policy), "tf32x3"));
}

TEST_CASE("a large convolution with no beta is scaled apart, unless glue is forbidden") {
  const std::string line = "conv x=8x64x16x16 w=64x32x3x3 groups=2 alpha=-2";
  CHECK_FALSE(applied(replayed(line).report, "alpha and beta"));
  CHECK(applied(replayed(line + " forbid=glue").report, "alpha and beta"));
  CHECK(applied(replayed(line + " beta=1").report, "alpha and beta"));
}

TEST_CASE("a constant filter is packed into memory of its own") {
  const Route route = replayed("conv x=1x3x6x6 w=4x3x3x3 w.layout=hwio w.constant=1");
  CHECK(route.cached_bytes >= sizeof(float) * 4 * 3 * 3 * 3);
  CHECK(route.report.steps.front().operations == "copy (once)");
}

TEST_CASE("tensors past 2^31 elements are split until each piece is below") {
  for (const char* line :
       {"conv x=1024x3x224x224 w=64x3x3x3 pad=1 then=relu",
        "wgrad x=1024x3x224x224 w=64x3x3x3 pad=1", "matmul a=70000x8 b=8x70000"}) {
    INFO(std::string(line));
    const Route route =
        plan_route(DeviceProfile::named("a100"), data_of(parse_case(line).graph), {});
    CHECK(applied(route.report, "split batch"));
    for (const Step& step : route.steps) {
      if (!step.plan) continue;
      for (const TensorView& view : tensors_of(step.region))
        CHECK(span(view.dims, view.strides) < std::int64_t{1} << 31);
    }
  }
}

TEST_CASE("size-1 axes get the strides of the layout that fits") {
  const std::vector<Dims> orders{{0, 1, 2, 3}, {0, 2, 3, 1}};
  const auto tidy = [&](const Dims& dims, const Dims& strides) {
    return tidy_strides({0, Role::user, f32, 16, 0, dims, strides}, orders);
  };
  CHECK(tidy({4, 1, 9, 9}, {81, 7, 9, 1}) == Dims{81, 81, 9, 1});
  CHECK(tidy({1, 3, 1, 5}, {0, 1, 0, 3}) == Dims{15, 1, 15, 3});
  CHECK(tidy({1, 3, 1, 5}, {9, 8, 9, 1}) == Dims{24, 8, 5, 1});
}

}  // namespace
}  // namespace cudnnkit::detail
