#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "check/random.hpp"
#include "core/names.hpp"
#include "evaluate.hpp"

namespace cudnnkit::test {
namespace {

Numbers random_numbers(const Value& value, std::uint64_t seed) {
  detail::Random random(seed);
  Numbers numbers(element_count(value.dims()));
  for (double& each : numbers) each = 4 * random.unit() - 2;
  return numbers;
}

struct Gradient {
  Value result;
  std::size_t input;  // Its place among the graph's inputs, of which dy is the last.
};

// The gradient must be that of the sum of dy * y.
void check_gradient(const Graph& graph, const std::vector<Value>& inputs, const Value& y,
                    const Gradient& gradient) {
  std::vector<Numbers> memory;
  for (const Value& input : inputs) memory.push_back(random_numbers(input, memory.size() + 1));
  const Numbers analytic = evaluate(graph, gradient.result, memory);
  const auto loss_with = [&](std::size_t element, double change) {
    std::vector<Numbers> moved = memory;
    moved[gradient.input][element] += change;
    const Numbers values = evaluate(graph, y, moved);
    return std::inner_product(values.begin(), values.end(), memory.back().begin(), 0.0);
  };
  constexpr double step = 1e-5;
  REQUIRE(analytic.size() == memory[gradient.input].size());
  for (std::size_t i = 0; i < analytic.size(); ++i) {
    CAPTURE(i);
    const double numeric = (loss_with(i, step) - loss_with(i, -step)) / (2 * step);
    REQUIRE(std::fabs(analytic[i] - numeric) < 1e-7);
  }
}

void check_conv(const Dims& x_dims, const Dims& w_dims, const Conv& conv) {
  Graph graph(f64);
  const Value x = graph.input("x", x_dims);
  const Value w = graph.input("w", w_dims);
  const Value y = graph.conv(x, w, conv);
  const Value dy = graph.input("dy", y.dims());
  const Value dx = graph.dgrad(dy, w, x_dims, conv);
  const Value dw = graph.wgrad(x, dy, w_dims, conv);
  check_gradient(graph, {x, w, dy}, y, {dx, 0});
  check_gradient(graph, {x, w, dy}, y, {dw, 1});
}

}  // namespace

TEST_CASE("dgrad and wgrad agree with finite differences") {
  for (const ConvMode mode : {ConvMode::cross_correlation, ConvMode::convolution}) {
    check_conv({2, 2, 4, 5}, {3, 2, 3, 2}, Conv().padding(1).mode(mode));
    check_conv({1, 4, 6, 5}, {6, 2, 2, 3},
               Conv().groups(2).stride({2, 3}).padding({0, 2}).post_padding({1, 0}).mode(mode));
    check_conv({1, 2, 3, 4, 3}, {2, 1, 2, 2, 1}, Conv().groups(2).dilation({1, 2, 3}).mode(mode));
    for (std::int64_t stride = 1; stride <= 4; ++stride) {
      for (std::int64_t dilation = 1; dilation <= 4; ++dilation) {
        check_conv({2, 1, 14}, {2, 1, 5},
                   Conv().stride(stride).dilation(dilation).padding(6).post_padding(3).mode(mode));
      }
    }
  }
}

TEST_CASE("pooling gradients agree with finite differences") {
  for (const PoolMode mode :
       {PoolMode::max, PoolMode::average, PoolMode::average_without_padding}) {
    for (const Pool& pool :
         {Pool(mode, 2), Pool(mode, {3, 2}).stride(1).padding(1),
          Pool(mode, {2, 3}).stride({3, 2}).padding({1, 0}).post_padding({0, 2})}) {
      Graph graph(f64);
      const Value x = graph.input("x", {1, 2, 5, 6});
      const Value y = graph.pool(x, pool);
      const Value dy = graph.input("dy", y.dims());
      check_gradient(graph, {x, dy}, y, {graph.pool_backward(dy, x, pool), 0});
    }
  }
}

TEST_CASE("backward activations agree with finite differences") {
  using Mode = PointwiseMode;
  for (const Mode forward : {Mode::relu, Mode::tanh, Mode::sigmoid, Mode::elu, Mode::gelu,
                             Mode::gelu_tanh, Mode::softplus, Mode::swish}) {
    const std::string name = detail::name_of(forward);
    CAPTURE(name);
    const auto tuned = [&](Mode mode) {
      Pointwise op(mode);
      if (forward == Mode::relu) op.lower_clip(-0.5).upper_clip(1).slope(0.1);
      if (forward == Mode::elu) op.alpha(0.7);
      if (forward == Mode::softplus || forward == Mode::swish) op.beta(1.5);
      return op;
    };
    const Mode backward = detail::find_named<Mode>(name + "_backward").value();
    Graph graph(f64);
    const Value x = graph.input("x", {32});
    const Value dy = graph.input("dy", {32});
    const Value y = graph.pointwise(forward, x);
    check_gradient(graph, {x, dy}, y, {graph.pointwise(backward, dy, x), 0});
    const Value tuned_y = graph.pointwise(tuned(forward), x);
    check_gradient(graph, {x, dy}, tuned_y, {graph.pointwise(tuned(backward), dy, x), 0});
  }
}

TEST_CASE("softmax gradients agree with finite differences") {
  for (const std::int64_t axis : {0, 1, 2}) {
    Graph graph(f64);
    const Value x = graph.input("x", {2, 5, 3});
    const Value dy = graph.input("dy", x.dims());
    const Value y = graph.softmax(x, axis);
    check_gradient(graph, {x, dy}, y, {graph.softmax_backward(dy, y, axis), 0});
    const Value log_y = graph.log_softmax(x, axis);
    check_gradient(graph, {x, dy}, log_y, {graph.log_softmax_backward(dy, log_y, axis), 0});
  }
}

}  // namespace cudnnkit::test
