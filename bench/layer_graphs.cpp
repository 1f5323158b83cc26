#include "layer_graphs.hpp"

#include "graph/graph_data.hpp"
#include "model_graphs.hpp"

namespace cudnnkit::bench {

namespace {

// A convolution and its batch norm.
class Layer {
 public:
  Layer(Graph& graph, const std::string& name, const Value& x)
      : graph_(graph),
        x_(x),
        w_(small(graph, graph.input(name + " w", {64, 64, 3, 3}, {f32, channels_last}))),
        product_(graph.conv(x, w_, geometry_)) {
    const auto vector = [&](const char* part) { return graph.input(name + part, {64}, f32); };
    affine_ = {vector(" scale"), vector(" bias")};
    normalized_ =
        graph.batch_norm_training(product_, {vector(" mean"), vector(" variance")}, affine_);
  }

  const Value& y() const { return normalized_.y; }

  // Also updates the parameters.
  Value backward(const Value& dy) {
    constexpr double rate = 1e-9;
    const Norm::Gradients gradients =
        graph_.norm_backward(dy, product_, NormMode::batch, normalized_.statistics, affine_.scale);
    graph_.accumulate(*affine_.scale, gradients.dscale, -rate, 1);
    graph_.accumulate(*affine_.bias, gradients.dbias, -rate, 1);
    graph_.accumulate(w_, graph_.wgrad(x_, gradients.dx, w_.dims(), geometry_), -rate, 1);
    return graph_.dgrad(gradients.dx, w_, x_.dims(), geometry_);
  }

 private:
  Graph& graph_;
  Conv geometry_ = Conv{}.padding(1);
  Value x_;
  Value w_;
  Value product_;
  Norm::Affine affine_;
  Norm::Result normalized_;
};

}  // namespace

Graph adam_step() {
  Graph graph;
  const Value rate = graph.scalar("rate");
  for (std::int64_t i = 0; i < 120; ++i) {
    const Dims dims{64 + 8 * i, i % 3 == 0 ? 256 : 1};
    const auto input = [&](const char* name) {
      return graph.input(name + std::to_string(i), dims);
    };
    const Value gradient = input("gradient ");
    const auto average = [&](const Value& old, const Value& term, double decay) {
      const Value kept = graph.mul(old, graph.literal(decay));
      Value fresh = graph.add(kept, graph.mul(term, graph.literal(1 - decay)));
      graph.update(old, fresh);
      return fresh;
    };
    const Value mean = average(input("mean "), gradient, 0.9);
    const Value squares = detail::with_sample(graph, input("squares "), {1});
    const Value root = graph.pointwise(PointwiseMode::sqrt,
                                       average(squares, graph.mul(gradient, gradient), 0.999));
    const Value weights = input("weights ");
    graph.update(
        weights,
        graph.sub(weights, graph.mul(graph.div(mean, graph.add(root, graph.literal(1e-8))), rate)));
  }
  return graph;
}

Graph basic_block_step() {
  Graph graph(f16);
  const Value x = graph.input("x", {32, 64, 56, 56}, channels_last);
  Layer first(graph, "first", x);
  const Value hidden = graph.relu(first.y());
  Layer second(graph, "second", hidden);
  const Value y = graph.relu(graph.add(second.y(), x));
  graph.output("y", y, channels_last);

  const Value dy =
      graph.pointwise(PointwiseMode::relu_backward, graph.input("dy", x.dims(), channels_last), y);
  const Value dx =
      first.backward(graph.pointwise(PointwiseMode::relu_backward, second.backward(dy), hidden));
  graph.output("dx", graph.add(dx, dy), channels_last);
  return graph;
}

}  // namespace cudnnkit::bench
