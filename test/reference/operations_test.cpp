// Small results worked out by hand.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "evaluate.hpp"
#include "reference/pointwise.hpp"

namespace cudnnkit::test {
namespace {

using Mode = PointwiseMode;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Numbers convolved(const Conv& conv) {
  Graph graph;
  const Value x = graph.input("x", {1, 1, 5});
  const Value y = graph.conv(x, graph.input("w", {1, 1, 2}), conv);
  return evaluate(graph, y, {{1, 2, 3, 4, 5}, {10, 1}});
}

Numbers pooled(PoolMode mode) {
  Graph graph;
  const Value y = graph.pool(graph.input("x", {1, 1, 3}), Pool(mode, 2).padding(1).post_padding(0));
  return evaluate(graph, y, {{-2, 4, 6}});
}

}  // namespace

TEST_CASE("the reference follows a convolution's geometry") {
  CHECK(convolved(Conv()) == Numbers{12, 23, 34, 45});
  CHECK(convolved(Conv().mode(ConvMode::convolution)) == Numbers{21, 32, 43, 54});
  CHECK(convolved(Conv().stride(2)) == Numbers{12, 34});
  CHECK(convolved(Conv().dilation(3)) == Numbers{14, 25});
  CHECK(convolved(Conv().padding(2).post_padding(1)) == Numbers{0, 1, 12, 23, 34, 45, 50});

  Graph graph;
  const Value x = graph.input("x", {1, 4, 1});
  const Value y = graph.conv(x, graph.input("w", {2, 2, 1}), Conv().groups(2));
  CHECK(evaluate(graph, y, {{1, 2, 3, 4}, {10, 1, 100, 1}}) == Numbers{12, 304});
}

TEST_CASE("the reference broadcasts, reduces and follows views") {
  Graph graph;
  const Value x = graph.input("x", {2, 3}, transposed);
  const auto of = [&](const Value& value) { return evaluate(graph, value, {{1, 4, 2, 5, 3, 6}}); };
  CHECK(of(graph.reshape(x, {3, 2})) == Numbers{1, 2, 3, 4, 5, 6});
  CHECK(of(graph.transpose(graph.reshape(x, {1, 2, 3}), {2, 0, 1})) == Numbers{1, 4, 2, 5, 3, 6});
  CHECK(of(graph.slice(x, 1, 0, 3, 2)) == Numbers{1, 3, 4, 6});
  CHECK(of(graph.reduce(ReduceMode::sum, x, {0})) == Numbers{5, 7, 9});
  CHECK(of(graph.reduce(ReduceMode::min, x, {1})) == Numbers{1, 4});
  CHECK(of(graph.reduce(ReduceMode::max, x, {0, 1})) == Numbers{6});
  CHECK(of(graph.reduce(ReduceMode::sum, graph.slice(x, 1, 0, 0), {1})) == Numbers{0, 0});
  CHECK(of(graph.sub(x, graph.reduce(ReduceMode::mean, x, {1}))) == Numbers{-1, 0, 1, -1, 0, 1});
  CHECK(of(graph.pointwise(Pointwise(Mode::index).axis(-1), x)) == Numbers{0, 1, 2, 0, 1, 2});
  CHECK(of(graph.matmul(graph.reshape(x, {2, 1, 3}), graph.transpose(x))) ==
        Numbers{14, 32, 32, 77});
}

TEST_CASE("the reference pools over padding as each mode says") {
  CHECK(pooled(PoolMode::max) == Numbers{-2, 6});
  CHECK(pooled(PoolMode::average) == Numbers{-1, 5});
  CHECK(pooled(PoolMode::average_without_padding) == Numbers{-2, 5});
}

TEST_CASE("the gradient of a maximum goes to the first of equals") {
  Graph graph;
  const Value dy = graph.input("dy", {1, 1, 1, 1});
  const Value x = graph.input("x", {1, 1, 2, 2}, transposed);
  const Value dx = graph.pool_backward(dy, x, Pool(PoolMode::max, 2));
  CHECK(evaluate(graph, dx, {{7}, {1, 3, 3, 3}}) == Numbers{0, 7, 0, 0});
}

TEST_CASE("NaN passes through relu, min and max") {
  CHECK(std::isnan(detail::pointwise_value(Mode::relu, {not_a_number})));
  for (const Mode mode : {Mode::min, Mode::max}) {
    CHECK(std::isnan(detail::pointwise_value(mode, {not_a_number, 1})));
    CHECK(std::isnan(detail::pointwise_value(mode, {1, not_a_number})));
  }
  Graph graph;
  const Value x = graph.input("x", {1, 1, 3});
  for (const Value& y :
       {graph.reduce(ReduceMode::min, x, {2}), graph.pool(x, Pool(PoolMode::max, 3))}) {
    CHECK(std::isnan(evaluate(graph, y, {{1, not_a_number, 2}})[0]));
  }
}

TEST_CASE("softmax and softplus take large inputs") {
  Graph graph;
  const Value y = graph.softmax(graph.input("x", {2}), 0);
  CHECK(evaluate(graph, y, {{1000, 1000 + std::log(3.0)}})[1] == doctest::Approx(0.75));
  CHECK(detail::pointwise_value(Mode::softplus, {1000}) == 1000);
}

TEST_CASE("noise follows the terms of a sum, and covers a step only near it") {
  Graph graph;
  const Value total = graph.reduce(ReduceMode::sum, graph.input("x", {2, 2}), {1});
  const Value positive = graph.pointwise(Mode::greater, total, graph.literal(0));
  const Numbers x{1, -1, 1, 1};
  CHECK(estimate(graph, total, {x})[0].noise / 2e-5 == doctest::Approx(std::sqrt(2.0)));
  CHECK(estimate(graph, positive, {x})[0].noise >= 1);
  CHECK(estimate(graph, positive, {x})[1].noise == 0);
}

}  // namespace cudnnkit::test
