#include "layer_graphs.hpp"

#include "check/random.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::bench {

namespace {

// Weights as small as trained ones, so that nothing overflows.
Value small(Graph& graph, const Value& input) {
  detail::Random random(1);
  std::vector<double> sample(8191);
  for (double& number : sample) number = 0.06 * (random.unit() - 0.5);
  return detail::with_sample(graph, input, sample);
}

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

constexpr std::int64_t width = 768;
constexpr std::int64_t heads = 12;

Value norm(Graph& graph, const std::string& name, const Value& x) {
  const Value scale = graph.constant(name + " scale", {width});
  return graph.layer_norm(x, scale, graph.constant(name + " bias", {width}));
}

Value linear(Graph& graph, const std::string& name, const Value& x, std::int64_t columns) {
  const Value product = graph.matmul(x, small(graph, graph.constant(name, {x.dims()[1], columns})));
  return graph.bias(product, small(graph, graph.constant(name + " bias", {columns})));
}

// x has a row for each token of each sample.
Value self_attention(Graph& graph, const std::string& name, const Value& x, std::int64_t batch,
                     const Attention& attention) {
  const Value qkv = graph.reshape(linear(graph, name + "qkv", x, 3 * width),
                                  {batch, x.dims()[0] / batch, 3 * heads, width / heads});
  const auto part = [&](std::int64_t i) {
    return graph.transpose(graph.slice(qkv, 2, i * heads, (i + 1) * heads), {0, 2, 1, 3});
  };
  const Value o = graph.attention(part(0), part(1), part(2), attention).o;
  return linear(graph, name + "out", graph.reshape(graph.transpose(o, {0, 2, 1, 3}), x.dims()),
                width);
}

Value feed_forward(Graph& graph, const std::string& name, const Value& x) {
  const Value hidden =
      graph.pointwise(PointwiseMode::gelu_tanh, linear(graph, name + "up", x, 4 * width));
  return linear(graph, name + "down", hidden, width);
}

Value transformer_block(Graph& graph, const std::string& name, Value x, std::int64_t batch,
                        const Attention& attention) {
  x = graph.add(x, self_attention(graph, name, norm(graph, name + "first", x), batch, attention));
  return graph.add(x, feed_forward(graph, name, norm(graph, name + "second", x)));
}

}  // namespace

Graph gpt2_block(std::int64_t batch, std::int64_t length) {
  Graph graph(f16);
  const Value x = graph.input("x", {batch * length, width});
  graph.output("y", transformer_block(graph, "", x, batch, Attention{}.causal()));
  return graph;
}

Graph vision_transformer() {
  constexpr std::int64_t batch = 32;
  constexpr std::int64_t tokens = 197;
  Graph graph(f16);
  const auto parameter = [&](const char* name, const Dims& dims) {
    return small(graph, graph.constant(name, dims));
  };
  const Value images = graph.input("images", {batch, 3, 224, 224});
  const Value patches =
      graph.bias(graph.conv(images, parameter("patches", {width, 3, 16, 16}), Conv{}.stride(16)),
                 parameter("patches bias", {width}));
  const Value rows = graph.transpose(graph.reshape(patches, {batch, width, tokens - 1}), {0, 2, 1});
  Value x = graph.add(graph.concat({parameter("class token", {batch, 1, width}), rows}, 1),
                      parameter("positions", {tokens, width}));
  x = graph.reshape(x, {batch * tokens, width});
  for (const char* name : {"1 ", "2 ", "3 ", "4 "})
    x = transformer_block(graph, name, x, batch, {});
  graph.output("y", norm(graph, "last", x));
  return graph;
}

Graph bert_layers() {
  constexpr std::int64_t batch = 32;
  Graph graph(f16);
  Value x = graph.input("x", {batch * 128, width});
  for (const std::string name : {"1 ", "2 ", "3 ", "4 "}) {
    x = norm(graph, name + "first", graph.add(x, self_attention(graph, name, x, batch, {})));
    x = norm(graph, name + "second", graph.add(x, feed_forward(graph, name, x)));
  }
  graph.output("y", x);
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
