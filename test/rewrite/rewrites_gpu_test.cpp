#include <doctest/doctest.h>

#include <cmath>
#include <cudnnkit/one_call.hpp>
#include <limits>

#include "core/numbers.hpp"
#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "runtime/link.hpp"
#include "support/device_buffer.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

using test::applied;
using Bits = std::vector<std::uint16_t>;

Bits halves(const Dims& dims, double number) {
  std::uint16_t bits = 0;
  store_number(f16, number, &bits);
  Bits filled(element_count(dims), bits);
  return filled;
}

bool has_tf32(const char* what) {
  if (!before_ampere(current_card().capability)) return true;
  test::report_skipped(std::string(what) + " needs Ampere");
  return false;
}

TEST_CASE("a reordered epilogue rounds once, passes a NaN on, and may overwrite its addend") {
  const Dims images{8, 64, 28, 28};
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
  if (unfolded == 0) test::report_skipped("no route on this card unfolds the stem");
}

TEST_CASE("a thin 16-bit matmul with odd rows is summed in f32, whichever route wins") {
  constexpr std::int64_t rows = 71;
  constexpr std::int64_t depth = 4096;
  constexpr std::int64_t columns = 82;
  // Each column sums to 1, but 64 terms from one half of it overflow f16.
  Bits terms = halves({depth / 2, columns}, 1024);
  for (const Bits& part : {halves({depth / 2 - 1, columns}, -1024), halves({columns}, -1023)})
    terms.insert(terms.end(), part.begin(), part.end());
  const test::DeviceBuffer<std::uint16_t> a(halves({rows, depth}, 1));
  const test::DeviceBuffer<std::uint16_t> b(terms);
  Context context;
  for (const bool has_epilogue : {false, true}) {
    Graph g(f16);
    const Value left = g.input("a", {rows, depth});
    const Value product = g.matmul(left, g.input("b", {depth, columns}));
    g.output("c", has_epilogue ? g.relu(product) : product);
    const Plan plan = test::checked(context, g);
    INFO(plan.report().text());
    const test::DeviceBuffer<std::uint16_t> c(halves({rows, columns}, 0));
    plan.run(context, {{"a", a.data()}, {"b", b.data()}, {"c", c.data()}});
    CHECK(c.read() == halves({rows, columns}, 1));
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
  test::checked(context, g, Policy{}.precision(Precision::tf32x3));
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
  INFO(plan.report().text());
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
