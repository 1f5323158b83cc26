#include <doctest/doctest.h>

#include "core/strides.hpp"
#include "plan/tidy_strides.hpp"
#include "rewrite/random_layer.hpp"
#include "support/cards.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::applied;
using test::replayed;

// It comes first, since cuDNN lists no TF32 engine once it has planned f32 for an older card.
TEST_CASE("a matmul with an epilogue gets tf32x3 if it asks") {
  const Case layer = parse_case("matmul a=2048x2048 b=2048x2048 then=bias,relu precision=tf32x3");
  const Report report = explain(DeviceProfile::named("a100"), layer.graph, layer.policy);
  CHECK_MESSAGE(applied(report, "tf32x3"), report.text());
}

TEST_CASE("a matmul becomes a convolution with no copy for every mix of transposes") {
  for (const char* sizes : {"a=5x7 b=7x3", "a=4x5x7 b=7x3", "a=5x7 b=4x7x3"}) {
    for (unsigned mix = 0; mix < 8; ++mix) {
      std::string line = std::string("matmul forbid=cublas ") + sizes;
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

TEST_CASE("a policy keeps products on cuDNN") {
  for (const test::TestCard& card : test::cards()) {
    for (const char* line : {"conv x=4x1000x32x32 w=1000x1x31x31 groups=1000 forbid=glue",
                             "matmul a=64x512x64 b=64x64x512 forbid=glue",
                             "matmul a=64x512x64 b=64x64x512 pin=conv:0"}) {
      const Case parsed = parse_case(line);
      const Report report = plan_route(card.target, data_of(parsed.graph), parsed.policy).report;
      REQUIRE_MESSAGE(!report.failure, report.text());
      CHECK_MESSAGE(!(applied(report, "cuBLASLt") || applied(report, "direct convolution")),
                    report.text());
    }
  }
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

TEST_CASE("a large convolution with no beta is scaled apart, unless glue is forbidden") {
  const std::string line = "conv x=8x64x16x16 w=64x64x3x3 alpha=-2";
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
