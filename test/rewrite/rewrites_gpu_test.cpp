#include <doctest/doctest.h>

#include <cmath>
#include <cudnnkit/one_call.hpp>
#include <limits>

#include "core/numbers.hpp"
#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "rewrite/forcing_cases.hpp"
#include "runtime/link.hpp"
#include "support/device_buffer.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

using test::applied;

bool has_tf32(const char* what) {
  if (!before_ampere(current_card().capability)) return true;
  test::report_skipped(std::string(what) + " needs Ampere");
  return false;
}

TEST_CASE("each rewrite is forced, and every route gives the right numbers") {
  Context context;
  for (const test::Forcing& forcing : test::forcing_cases()) {
    INFO(std::string(forcing.line));
    const Case parsed = parse_case(forcing.line);
    if (parsed.policy.precision() == Precision::tf32x3 && !has_tf32(forcing.line)) continue;
    const GraphData& data = data_of(parsed.graph);
    bool forced = false;
    for (const Route& route :
         every_route(backend::Handle::borrow(context.raw()), data, parsed.policy)) {
      forced = forced || applied(route.report, forcing.rewrite);
      const Verdict verdict =
          check_plan(context, data, link_route(context, data, route), {parsed.policy});
      CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
    }
    CHECK(forced);
  }
}

TEST_CASE("a reordered epilogue rounds once, passes a NaN on, and may overwrite its addend") {
  using Bits = std::vector<std::uint16_t>;
  const Dims images{8, 64, 28, 28};
  const auto halves = [](const Dims& dims, double number) {
    std::uint16_t bits = 0;
    store_number(f16, number, &bits);
    return Bits(element_count(dims), bits);
  };
  Context context;
  for (const std::int64_t taps : {1, 3}) {
    const Dims filters{64, 64, taps, taps};
    Graph g(f16);
    const Value z = g.input("z", {8, 64, 29 - taps, 29 - taps}, channels_last);
    const Value x = g.input("x", images, channels_last);
    g.update(z, g.relu(g.add(g.conv(x, g.input("w", filters, channels_last)), z)));
    const Plan plan = compile(context, g);
    INFO(plan.report().text());

    // The convolution alone is 73,728, which f16 cannot hold.
    const test::DeviceBuffer<std::uint16_t> w(halves(filters, taps == 1 ? 1152 : 128));
    for (const double pixel : {1.0, std::nan("")}) {
      const test::DeviceBuffer<std::uint16_t> input(halves(images, pixel));
      const test::DeviceBuffer<std::uint16_t> sum(halves(z.dims(), -60000));
      plan.run(context, {{"x", input.data()}, {"w", w.data()}, {"z", sum.data()}});
      const Bits got = sum.read();
      CHECK(std::all_of(got.begin(), got.end(), [&](std::uint16_t bits) {
        return std::isnan(pixel) ? std::isnan(load_number(f16, &bits))
                                 : load_number(f16, &bits) == 13728;
      }));
    }
  }
}

TEST_CASE("a stem whose windows share rows keeps an infinite pixel and the smallest weight") {
  using Bits = std::vector<std::uint16_t>;
  constexpr std::uint16_t infinity = 0x7c00;
  constexpr std::uint16_t large = 0x6400;  // 1024
  constexpr std::uint16_t tiny = 3;        // 3 * 2^-24, which has no exact half.
  const Case stem = parse_case("conv x=2x3x7x7 w=8x3x7x7 stride=2 dtype=f16 layout=nhwc");
  const GraphData& data = data_of(stem.graph);
  Bits pixels(std::size_t{2} * 147, large);
  pixels[147 + 2 * 21] = infinity;  // In the second image, on a row that two windows share.
  const test::DeviceBuffer<std::uint16_t> x(pixels);
  const test::DeviceBuffer<std::uint16_t> w(Bits(std::size_t{8} * 147, tiny));
  const test::DeviceBuffer<std::uint16_t> y(16);
  Context context;
  std::size_t unfolded = 0;
  for (const Route& route : every_route(backend::Handle::borrow(context.raw()), data, {})) {
    if (!applied(route.report, "unfold")) continue;
    ++unfolded;
    INFO(route.report.text());
    link_route(context, data, route)
        .run(context, {{"x", x.data()}, {"w", w.data()}, {"y", y.data()}});
    const Bits got = y.read();
    CHECK(load_number(f16, got.data()) == 147 * 3 * 0x1p-14);
    CHECK(got[8] == infinity);
  }
  CHECK(unfolded >= 3);
}

TEST_CASE("the routes that only large layers take are right") {
  Context context;
  for (const char* line : {"conv x=8x3x224x224 w=64x3x7x7 pad=3 stride=2 dtype=f16 layout=nhwc",
                           "conv x=9x3x220x236 w=24x3x5x5 pad=1 stride=2 dtype=bf16"}) {
    CHECK(applied(test::checked(context, line).report(), "unfold"));
  }
  for (const char* line : {"conv x=32x256x28x28 w=256x256x3x3 pad=1 then=bias,relu",
                           "dgrad x=64x192x20x20 w=85x192x3x3 pad=1 layout=nhwc"}) {
    const bool has_winograd = test::has_note(test::checked(context, line).report(), "winograd");
    if (sm_number(current_card().capability) == 90) CHECK(has_winograd);
    CHECK_FALSE(test::has_note(
        test::checked(context, line + std::string(" refuse=winograd")).report(), "winograd"));
  }
  for (const char* line : {"dgrad x=64x64x27x27 w=96x64x5x5 pad=2",
                           "conv x=32x48x50x45 w=64x48x7x9 pad=3x0 flip=1 then=bias,relu"}) {
    const bool has_fft = test::has_note(test::checked(context, line).report(), "fft");
    if (sm_number(current_card().capability) == 90) CHECK(has_fft);
    CHECK_FALSE(
        test::has_note(test::checked(context, line + std::string(" refuse=fft")).report(), "fft"));
  }
  // Unless they must be deterministic, some of these gradients go to the engine that scatters.
  for (const char* line :
       {"conv x=1x40x190x241 w=3x40x5x5 pad=2 then=bias",
        "dgrad x=4x3x120x110 w=48x3x4x4 pad=1 stride=2 deterministic=1",
        "dgrad x=4x3x121x110 w=40x3x7x5 pad=2x1 stride=3x2 flip=1 deterministic=1",
        "dgrad x=4x3x121x110 w=40x3x2x3 stride=3x1",
        "dgrad x=4x3x121x110 w=40x3x3x3 pad=2 stride=2 dilation=3 deterministic=1",
        "dgrad x=16x192x56x56 w=192x24x3x3 pad=1 groups=8",
        "dgrad x=8x384x27x30 w=320x24x3x3 pad=1 stride=2 groups=16 layout=nhwc",
        "conv x=2x736x28x29 w=768x23x3x3 pad=1 groups=32 then=bias,relu",
        "wgrad x=8x736x28x29 w=768x23x3x3 pad=1 stride=2 groups=32 layout=nhwc",
        "wgrad x=8x96x56x56 w=96x24x5x5 pad=2 groups=4",
        "wgrad x=16x64x112x112 w=64x1x3x3 pad=1 groups=64 layout=nhwc dtype=f16",
        "wgrad x=8x64x40x40 w=64x1x3x3 pad=1 groups=64 layout=nhwc dtype=f64",
        "wgrad x=8x64x40x40 w=256x2x3x3 pad=1 groups=32 layout=nhwc dtype=f64",
        "wgrad x=8x96x56x56 w=96x1x1x1 groups=96",
        "wgrad x=32x54x80x80 w=54x1x5x5 pad=2 stride=2 groups=54 layout=nhwc dtype=bf16 flip=1"}) {
    CHECK(applied(test::checked(context, line).report(), "direct convolution"));
  }
  for (const char* line :
       {"conv x=2x192x499 w=192x48x128 pad=64 groups=4 dtype=f16",
        "wgrad x=16x240x28x28 w=240x1x5x5 pad=2 groups=240 dtype=f16 layout=nhwc",
        "wgrad x=32x32x56x56 w=32x4x3x3 pad=1 stride=2 groups=8 layout=nhwc dtype=bf16",
        "wgrad x=16x3x224x224 w=1024x3x14x14 stride=14",
        "conv x=16x58x28x28 w=116x58x1x1 dtype=f16 layout=nhwc then=bias,relu",
        "dgrad x=16x58x28x28 w=64x58x1x1 dtype=bf16 layout=nhwc",
        "conv x=4x116x4000 w=21x116x1 dtype=bf16 then=bias",
        "dgrad x=2x3x224x224 w=384x3x14x14 stride=14 dtype=f16",
        "dgrad x=2x3x224x224 w=96x3x32x32 stride=32 layout=nhwc",
        "pool x=4x200x20x20 window=13 stride=1 pad=6 dtype=f16"}) {
    test::checked(context, line);
  }
}

TEST_CASE("a thin 16-bit matmul with odd rows is summed in f32, if cuDNN's own matmul runs it") {
  Context context;
  for (const char* epilogue : {"", " then=bias,relu"}) {
    const Report report =
        test::checked(context, std::string("matmul a=71x4096 b=4096x82 dtype=f16") + epilogue)
            .report();
    for (const Report::Step& step : report.steps) {
      const bool library_matmul =
          step.engine && step.engine->operation == OperationKind::matmul &&
          std::count(step.notes.begin(), step.notes.end(), "runtime_compilation") == 0;
      const auto has = [&](const char* tensor) {
        return step.tensors.find(tensor) != std::string::npos;
      };
      const bool in_f32 = has("f32[1,71,82]") || has("f32[1,71,88]");  // The rows may be padded.
      if (library_matmul) CHECK_MESSAGE(in_f32, report.text());
    }
  }
}

TEST_CASE("tf32x3 holds its limit at the greatest depth, on inputs that do not cancel") {
  if (!has_tf32("tf32x3")) return;
  Context context;
  Graph g;
  const auto positive = [&](const char* name, const Dims& dims) {
    return g.pointwise(PointwiseMode::abs, g.input(name, dims));
  };
  const Value a = positive("a", {128, 4096});
  g.output("c", g.matmul(a, positive("b", {4096, 128})));
  CHECK(
      applied(test::checked(context, g, Policy{}.precision(Precision::tf32x3)).report(), "tf32x3"));
}

TEST_CASE("tf32x3 treats infinities, NaNs and the largest numbers as f32 does") {
  if (!has_tf32("tf32x3")) return;
  constexpr std::int64_t n = 256;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float largest = std::numeric_limits<float>::max();
  std::vector<float> a(n * n, 0.0F);
  a[0] = infinity;
  a[n] = std::nanf("");
  a[2 * n] = largest;
  a[3 * n] = 3;
  std::vector<float> b(n * n, 0.5F);
  b[1] = -0.3F;
  b[2] = 0;
  const test::DeviceBuffer<> da(a);
  const test::DeviceBuffer<> db(b);
  const test::DeviceBuffer<> dc(a.size());
  Context context;
  const Plan plan = matmul(context, view(da.data(), {n, n}), view(db.data(), {n, n}),
                           view(dc.data(), {n, n}), Policy{}.precision(Precision::tf32x3));
  CHECK(applied(plan.report(), "tf32x3"));
  const std::vector<float> c = dc.read();
  CHECK(c[0] == infinity);
  CHECK(c[1] == -infinity);
  CHECK(std::isnan(c[2]));
  CHECK(std::isnan(c[n]));
  CHECK(c[2 * n] / largest == doctest::Approx(0.5));
  CHECK(c[3 * n] == 1.5F);
}

}  // namespace
}  // namespace cudnnkit::detail
