#include "model_graphs.hpp"

namespace cudnnkit::bench {
namespace {

constexpr std::int64_t classes = 1000;

Value images_of(Graph& graph) { return graph.input("images", {32, 3, 224, 224}, channels_last); }

Value mean_of(Graph& graph, const Value& x) { return graph.reduce(ReduceMode::mean, x, {2, 3}); }

Value features_of(Graph& graph, const Value& x) {
  return graph.reshape(mean_of(graph, x), {x.dims()[0], -1});
}

struct Stage {
  std::int64_t blocks;
  std::int64_t width;
};

enum class Activation { relu, hardswish };

struct InvertedResidual {
  std::int64_t size;
  std::int64_t expanded;
  std::int64_t channels;
  std::int64_t squeezed;  // 0 for a block with no squeeze and excitation.
  Activation activation;
  std::int64_t stride;
};

}  // namespace

Graph resnet50() {
  Graph graph(f16);
  Parameters parameters(graph);
  Value x = graph.relu(parameters.conv(images_of(graph), 64, 7, 2));
  x = graph.pool(x, Pool(PoolMode::max, {3, 3}).stride(2).padding(1));
  for (const auto [blocks, width] : {Stage{3, 64}, {4, 128}, {6, 256}, {3, 512}}) {
    for (std::int64_t block = 0; block < blocks; ++block) {
      const std::int64_t stride = block == 0 && width > 64 ? 2 : 1;
      const Value shortcut = block == 0 ? parameters.conv(x, 4 * width, 1, stride) : x;
      const Value y =
          graph.relu(parameters.conv(graph.relu(parameters.conv(x, width, 1)), width, 3, stride));
      x = graph.relu(graph.add(parameters.conv(y, 4 * width, 1), shortcut));
    }
  }
  graph.output("y", parameters.linear(features_of(graph, x), classes));
  return graph;
}

Graph mobilenet_v3_large() {
  constexpr Activation relu = Activation::relu;
  constexpr Activation hard = Activation::hardswish;
  constexpr InvertedResidual blocks[] = {
      {3, 16, 16, 0, relu, 1},     {3, 64, 24, 0, relu, 2},     {3, 72, 24, 0, relu, 1},
      {5, 72, 40, 24, relu, 2},    {5, 120, 40, 32, relu, 1},   {5, 120, 40, 32, relu, 1},
      {3, 240, 80, 0, hard, 2},    {3, 200, 80, 0, hard, 1},    {3, 184, 80, 0, hard, 1},
      {3, 184, 80, 0, hard, 1},    {3, 480, 112, 120, hard, 1}, {3, 672, 112, 168, hard, 1},
      {5, 672, 160, 168, hard, 2}, {5, 960, 160, 240, hard, 1}, {5, 960, 160, 240, hard, 1}};
  Graph graph(f16);
  Parameters parameters(graph);
  Value x = graph.hardswish(parameters.conv(images_of(graph), 16, 3, 2));
  for (const InvertedResidual& block : blocks) {
    const auto activated = [&](const Value& y) {
      return block.activation == relu ? graph.relu(y) : graph.hardswish(y);
    };
    Value y = block.expanded == x.dims()[1] ? x : activated(parameters.conv(x, block.expanded, 1));
    y = activated(parameters.conv(y, block.expanded, block.size, block.stride, block.expanded));
    if (block.squeezed > 0) {
      const Value squeezed = graph.relu(parameters.conv(mean_of(graph, y), block.squeezed, 1));
      const Value shifted =
          graph.add(parameters.conv(squeezed, block.expanded, 1), graph.literal(3));
      const Value gate = graph.pointwise(Pointwise(PointwiseMode::relu).upper_clip(6), shifted);
      y = graph.mul(y, graph.div(gate, graph.literal(6)));
    }
    y = parameters.conv(y, block.channels, 1);
    x = y.dims() == x.dims() ? graph.add(y, x) : y;
  }
  x = features_of(graph, graph.hardswish(parameters.conv(x, 960, 1)));
  graph.output("y", parameters.linear(graph.hardswish(parameters.linear(x, 1280)), classes));
  return graph;
}

Graph convnext_tiny() {
  Graph graph(f16);
  Parameters parameters(graph);
  const auto as_pixels = [&](const Value& x) { return graph.transpose(x, {0, 2, 3, 1}); };
  const auto as_planes = [&](const Value& x) { return graph.transpose(x, {0, 3, 1, 2}); };
  const auto norm = [&](const Value& x) { return as_planes(parameters.layer_norm(as_pixels(x))); };
  Value x = norm(parameters.conv(images_of(graph), 96, 4, 4));
  for (const auto [blocks, width] : {Stage{3, 96}, {3, 192}, {9, 384}, {3, 768}}) {
    if (width != x.dims()[1]) x = parameters.conv(norm(x), width, 2, 2);
    for (std::int64_t block = 0; block < blocks; ++block) {
      Value y = parameters.layer_norm(as_pixels(parameters.conv(x, width, 7, 1, width)));
      y = as_planes(parameters.linear(graph.gelu(parameters.linear(y, 4 * width)), width));
      x = graph.add(graph.mul(y, parameters.next({width, 1, 1})), x);
    }
  }
  graph.output("y", parameters.linear(parameters.layer_norm(features_of(graph, x)), classes));
  return graph;
}

}  // namespace cudnnkit::bench
