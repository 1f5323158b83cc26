// Results that a rounding on the way would lose.

#include <doctest/doctest.h>

#include <cmath>

#include "support/answers.hpp"

namespace cudnnkit::test {
namespace {

const Policy narrow = Policy{}.intermediates(Intermediates::narrow);

TEST_CASE("a loss-scaled gradient is not unscaled in f16 if only f32 results read it") {
  Graph g(f16);
  const Value gradient = g.div(g.input("scaled", {8}), g.scalar("scale"));
  g.output("y", gradient, f32);
  g.output("norm", g.reduce(ReduceMode::norm1, gradient), f32);
  for (const Answer& answer : answers(g, {{"scaled", {0x1p-10}}, {"scale", {65536}}}, narrow)) {
    answer.expect("y", {0x1p-26});
    answer.expect("norm", {0x1p-23});
  }
}

TEST_CASE("write_slice does not round a computed value") {
  Graph g(f16);
  const Value x = g.input("x", {4});
  const Value large = g.mul(g.slice(x, 0, 0, 2), g.literal(1001));
  g.output("y", g.write_slice(g.add(x, g.literal(0x1p-10)), large, 0, g.literal(1)), f32);
  expect_y(g, {{"x", {100}}}, {100 + 0x1p-10, 100100, 100100, 100 + 0x1p-10});

  Graph over_booleans;
  const Value z = over_booleans.input("x", {2});
  const Value positive =
      over_booleans.pointwise(PointwiseMode::greater, z, over_booleans.literal(0));
  over_booleans.output("y", over_booleans.write_slice(positive, over_booleans.slice(z, 0, 0, 1), 0,
                                                      over_booleans.literal(1)));
  expect_y(over_booleans, {{"x", {2.5}}}, {1, 2.5});
}

TEST_CASE("the gradient of a gather is accurate and repeatable, however many indices are equal") {
  for (const std::int64_t count : {300, 5000, 1 << 18}) {
    Graph g;
    const Value dy = g.input("dy", {count, 4});
    g.output("y", g.gather_backward(dy, g.input("indices", {count}, DataType::int32), {3, 4}));
    const Exact quarter = static_cast<Exact>(0.1F) * static_cast<Exact>(count) / 4;
    for (const Answer& answer : answers(g, {{"dy", {0.1F}}, {"indices", {2, 2, 0, 2}}}))
      answer.expect_each(
          "y", [&](std::size_t i) { return i < 4   ? quarter
                                           : i < 8 ? 0
                                                   : 3 * quarter; },
          2e-7 * quarter);
  }
}

TEST_CASE("log_softmax keeps the digits of a result near 0") {
  Graph g(f64);
  g.output("y", g.slice(g.log_softmax(g.input("x", {3}), 0), 0, 0, 1));
  expect_y(g, {{"x", {0, -40, -40}}}, {-2 * std::exp(-40.0L)}, 1e-30);
}

TEST_CASE("a norm of constant rows is 0") {
  for (const auto& [mode, dims] : {std::pair{NormMode::layer, Dims{1366, 768}},
                                   {NormMode::layer, {3, 30011}},
                                   {NormMode::instance, {2, 3, 37, 37}},
                                   {NormMode::batch, {1031, 8}}}) {
    Graph g;
    const Value x = g.input("x", dims);
    const Dims vector{dims[1]};
    g.output("y", g.norm(x, Norm(mode).epsilon(1e-12),
                         {g.input("scale", vector), g.input("bias", vector)})
                      .y);
    expect_y(g, {{"x", {1234.567}}, {"scale", {1}}, {"bias", {0}}}, {0}, 1e-6);
  }
}

}  // namespace
}  // namespace cudnnkit::test
