#include "model_graphs.hpp"

#include "../examples/15_llama/model.hpp"
#include "../examples/15_llama/quantize.hpp"
#include "check/random.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::bench {
namespace {

constexpr std::int64_t head_size = 64;
constexpr std::int64_t base_width = 768;

// Both are [batch, tokens, features]. The keys and the values come from `context`.
Value attention(Graph& graph, Parameters& parameters, const Value& x, const Value& context) {
  const std::int64_t width = x.dims()[2];
  const auto heads = [&](const Value& from) {
    const Value y = parameters.linear(from, width);
    return graph.transpose(graph.reshape(y, {x.dims()[0], -1, width / head_size, head_size}),
                           {0, 2, 1, 3});
  };
  const Value q = heads(x);
  const Value k = heads(context);
  const Value o = graph.attention(q, k, heads(context)).o;
  return parameters.linear(graph.reshape(graph.transpose(o, {0, 2, 1, 3}), x.dims()), width);
}

Value feed_forward(Graph& graph, Parameters& parameters, const Value& x) {
  return parameters.linear(graph.gelu(parameters.linear(x, 4 * x.dims()[2])), x.dims()[2]);
}

Value as_tokens(Graph& graph, const Value& images) {
  return graph.transpose(graph.reshape(images, {images.dims()[0], images.dims()[1], -1}));
}

}  // namespace

Value small(Graph& graph, const Value& input) {
  static const std::vector<double> sample = [] {
    detail::Random random(1);
    std::vector<double> numbers(8191);
    for (double& number : numbers) number = 0.06 * (random.unit() - 0.5);
    return numbers;
  }();
  return detail::with_sample(graph, input, sample);
}

Value Parameters::next(const Dims& dims) {
  return small(graph_, graph_.constant("parameter " + std::to_string(++count_), dims));
}

Value Parameters::linear(const Value& x, std::int64_t features) {
  const Value weights = next({features, x.dims()[x.dims().size() - 1]});
  const Value product = graph_.matmul(x, graph_.transpose(weights));
  return graph_.bias(product, next({features}));
}

Value Parameters::conv(const Value& x, std::int64_t channels, std::int64_t size,
                       std::int64_t stride, std::int64_t groups) {
  const Value filter = next({channels, x.dims()[1] / groups, size, size});
  const Value product =
      graph_.conv(x, filter, Conv{}.padding(size % 2 * (size / 2)).stride(stride).groups(groups));
  return graph_.bias(product, next({channels}));
}

Value Parameters::layer_norm(const Value& x) {
  const Dims dims{x.dims()[x.dims().size() - 1]};
  const Value scale = graph_.constant("parameter " + std::to_string(++count_), dims);
  return graph_.layer_norm(x, scale, next(dims));
}

Graph llama_layers(std::int64_t batch, std::int64_t tokens, std::optional<DataType> codes) {
  constexpr std::int64_t width = 2048;
  constexpr std::int64_t capacity = 2048;
  llama::Checkpoint checkpoint{{4, 32, 8, head_size, capacity, 1e-5},
                               {{llama::frequencies_name, {f32, {head_size / 2}, {}}}}};
  for (std::int64_t layer = 0; layer < checkpoint.config.layers; ++layer) {
    for (const auto& [part, dims] : std::initializer_list<std::pair<const char*, Dims>>{
             {"input_layernorm", {width}},
             {"self_attn.q_proj", {width, width}},
             {"self_attn.k_proj", {width / 4, width}},
             {"self_attn.v_proj", {width / 4, width}},
             {"self_attn.o_proj", {width, width}},
             {"post_attention_layernorm", {width}},
             {"mlp.gate_proj", {4 * width, width}},
             {"mlp.up_proj", {4 * width, width}},
             {"mlp.down_proj", {width, 4 * width}}})
      checkpoint.tensors["model.layers." + std::to_string(layer) + "." + part + ".weight"] = {
          f16, dims, {}};
  }
  if (codes) llama::quantize(checkpoint.tensors, *codes, nullptr);
  Graph graph(f16);
  std::optional<Value> cached;
  if (tokens == 1)
    cached = detail::with_sample(graph, graph.input("lengths", {batch}, DataType::int32), {1000});
  const Value x = graph.input("x", {batch, tokens, width});
  graph.output("y", llama::Model(graph, f16, checkpoint, capacity).layers(x, cached));
  const detail::GraphData& data = detail::data_of(graph);
  for (const detail::GraphValue& value : data.values) {
    if (value.view.role == detail::Role::constant && value.view.type == f16 &&
        value.view.dims.size() == 2)
      small(graph, detail::value_of(data, value.view.buffer));
  }
  return graph;
}

Graph bert_layers(std::int64_t batch, std::int64_t tokens) {
  Graph graph(f16);
  Parameters parameters(graph);
  Value x = graph.input("x", {batch, tokens, base_width});
  for (int layer = 0; layer < 4; ++layer) {
    x = parameters.layer_norm(graph.add(x, attention(graph, parameters, x, x)));
    x = parameters.layer_norm(graph.add(x, feed_forward(graph, parameters, x)));
  }
  graph.output("y", x);
  return graph;
}

Graph vision_transformer() {
  constexpr std::int64_t batch = 32;
  Graph graph(f16);
  Parameters parameters(graph);
  const Value patches = as_tokens(
      graph, parameters.conv(graph.input("images", {batch, 3, 224, 224}), base_width, 16, 16));
  Value x = graph.concat({graph.expand(parameters.next({base_width}), {batch, 1, -1}), patches}, 1);
  x = graph.add(x, parameters.next({x.dims()[1], base_width}));
  for (int layer = 0; layer < 4; ++layer) {
    const Value y = parameters.layer_norm(x);
    x = graph.add(x, attention(graph, parameters, y, y));
    x = graph.add(x, feed_forward(graph, parameters, parameters.layer_norm(x)));
  }
  graph.output("y", parameters.layer_norm(x));
  return graph;
}

Graph unet_block() {
  constexpr std::int64_t batch = 4;
  constexpr std::int64_t width = 640;
  Graph graph(f16);
  Parameters parameters(graph);
  const auto norm = [&](const Value& x) {
    const Value scale = parameters.next({width});
    return graph.norm(x, Norm(NormMode::group).groups(32), {scale, parameters.next({width})}).y;
  };
  Value images = graph.input("x", {batch, width, 32, 32}, channels_last);
  const Value time = parameters.linear(graph.silu(graph.input("time", {batch, 1280})), width);
  const Value hidden = graph.add(parameters.conv(graph.silu(norm(images)), width, 3),
                                 graph.reshape(time, {batch, width, 1, 1}));
  images = graph.add(images, parameters.conv(graph.silu(norm(hidden)), width, 3));

  Value x = parameters.linear(as_tokens(graph, norm(images)), width);
  const Value y = parameters.layer_norm(x);
  x = graph.add(x, attention(graph, parameters, y, y));
  x = graph.add(x, attention(graph, parameters, parameters.layer_norm(x),
                             graph.input("text", {batch, 77, 2048})));
  const std::vector<Value> halves =
      graph.split(parameters.linear(parameters.layer_norm(x), 8 * width), -1, {4 * width, -1});
  x = graph.add(x, parameters.linear(graph.mul(halves[0], graph.gelu(halves[1])), width));
  const Value back = graph.reshape(graph.transpose(parameters.linear(x, width)), images.dims());
  graph.output("y", graph.add(back, images), channels_last);
  return graph;
}

}  // namespace cudnnkit::bench
