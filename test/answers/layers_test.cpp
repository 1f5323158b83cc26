// The settings of layers that PyTorch has, with the results that it gives.

#include <doctest/doctest.h>

#include <cmath>

#include "support/answers.hpp"
#include "support/errors.hpp"

namespace cudnnkit::test {
namespace {

TEST_CASE("output padding may be anything below the dilation") {
  const auto transposed = [](std::int64_t padding, std::int64_t taps) {
    Graph g;
    const Value x = g.input("x", {1, 1, 3});
    g.output("y", g.conv_transpose(x, g.input("w", {1, 1, taps}),
                                   Conv{}.padding(padding).dilation(2), {1}));
    return g;
  };
  const Named inputs{{"x", {1, 2, 3}}, {"w", {1}}};
  expect_y(transposed(2, 3), inputs, {4, 2, 4, 2});
  expect_y(transposed(0, 2), inputs, {1, 2, 4, 2, 3, 0});
}

TEST_CASE("with ceil rounding, an average counts the padding but not what lies past it") {
  Graph g;
  const Value x = g.input("x", {1, 1, 6});
  const auto ceil = [](PoolMode mode, std::int64_t padding) {
    return Pool(mode, 3).stride(2).padding(padding).rounding(PoolRounding::ceil);
  };
  const Value padded = g.pool(x, ceil(PoolMode::average, 1));
  g.output("padded", padded);
  g.output("gradient",
           g.pool_backward(g.input("dy", padded.dims()), x, ceil(PoolMode::average, 1)));
  g.output("plain", g.pool(x, ceil(PoolMode::average, 0)));
  g.output("max", g.pool(x, ceil(PoolMode::max, 0)));
  // A window that would start in the padding gives no result.
  CHECK(g.pool(x, ceil(PoolMode::max, 1).stride(7)).dims() == Dims{1, 1, 1});
  for (const Answer& answer : answers(g, {{"x", {1, 2, 3, 4, 5, 6}}, {"dy", {6}}})) {
    answer.expect("padded", {1, 3, 5, 3}, 1e-6);
    answer.expect("gradient", {2, 4, 2, 4, 2, 5}, 1e-6);
    answer.expect("plain", {2, 4, 5.5}, 1e-6);
    answer.expect("max", {3, 5, 6});
  }
}

TEST_CASE("a scale factor places the samples, even where the sizes give another ratio") {
  Graph g;
  const Value x = g.input("x", {1, 1, 3});
  g.output("linear", g.resize(x, Resize(ResizeMode::linear).scale_factors({1.6})));
  g.output("nearest", g.resize(x, Resize(ResizeMode::nearest).scale_factors({1.6})));
  for (const Answer& answer : answers(g, {{"x", {0, 16, 32}}})) {
    answer.expect("linear", {0, 7, 17, 27}, 1e-5);
    answer.expect("nearest", {0, 0, 16, 16});
  }
  expect_error(ErrorKind::invalid_problem, {"scale_factors"},
               [&] { return g.resize(x, ResizeMode::linear); });
  expect_error(ErrorKind::invalid_problem, {"scale factor", "x [1,1,3]"},
               [&] { return g.resize(x, Resize(ResizeMode::linear).scale_factors({-1})); });
}

TEST_CASE("a row whose length is a prime is cut into pieces like any other") {
  constexpr std::int64_t prime = 100'003;
  Graph g;
  const Value x = g.input("x", {prime, 2});
  const Norm::Statistics statistics = g.norm(x, NormMode::batch).statistics;
  g.output("mean", statistics.mean.value());
  g.output("sum", g.reduce(ReduceMode::sum, x, {0}));
  const Exacts numbers =
      listed(2 * prime, [](std::size_t i) { return i < 2 * prime - 2 ? 1 : 1 + prime; });
  for (const Answer& answer : answers(g, {{"x", numbers}})) {
    answer.expect("mean", {2}, 1e-5);
    answer.expect("sum", {2 * prime});
    CHECK(answer.report.workspace > 0);
  }
}

}  // namespace
}  // namespace cudnnkit::test
