#include "network.hpp"

#include <cmath>
#include <cstddef>

#include "idx.hpp"

namespace mnist {
namespace {

namespace ck = cudnnkit;
using ck::PointwiseMode;
using ck::Value;

constexpr std::int64_t filter_side = 5;
constexpr std::int64_t hidden_width = 256;

ck::Pool halving() { return {ck::PoolMode::max, 2}; }

// Weights of this size keep the size of a layer's sums near the size of its inputs.
double deviation_for(std::int64_t terms) { return 1 / std::sqrt(static_cast<double>(terms)); }

}  // namespace

Network::Network(ck::Graph& graph, Architecture architecture, std::int64_t batch)
    : graph_(graph), images_(graph.input("images", {batch, 1, side, side})) {
  Value x = images_;
  if (architecture == Architecture::lenet) {
    x = conv("conv1", x, 16);  // [batch, 16, 12, 12]
    x = conv("conv2", x, 32);  // [batch, 32, 4, 4]
  }
  x = reshaped(x, {batch, ck::element_count(x.dims()) / batch});
  x = dense("hidden", Kind::hidden, x, hidden_width);
  logits_ = dense("output", Kind::output, x, classes);
}

Value Network::add_parameter(const std::string& name, const ck::Dims& dims, double deviation) {
  parameters_.push_back({name, graph_.input(name, dims), deviation});
  return parameters_.back().value;
}

Value Network::reshaped(const Value& x, const ck::Dims& dims) {
  return x.dims() == dims ? x : graph_.reshape(x, dims);
}

// A bias and a ReLU do not change which element of a window is largest. So they come after the
// pooling, where they give the same result on a quarter of the data.
Value Network::conv(const std::string& name, const Value& x, std::int64_t channels) {
  const std::int64_t inputs = x.dims()[1];
  const Value w = add_parameter(name + ".w", {channels, inputs, filter_side, filter_side},
                                deviation_for(inputs * filter_side * filter_side));
  const Value bias = add_parameter(name + ".bias", {1, channels, 1, 1}, 0);
  const Value product = graph_.conv(x, w);
  const Value biased = graph_.add(graph_.pool(product, halving()), bias);
  layers_.push_back({Kind::conv, x, w, product, biased});
  return graph_.relu(biased);
}

Value Network::dense(const std::string& name, Kind kind, const Value& x, std::int64_t width) {
  const std::int64_t inputs = x.dims()[1];
  const Value w = add_parameter(name + ".w", {inputs, width}, deviation_for(inputs));
  const Value bias = add_parameter(name + ".bias", {1, width}, 0);
  const Value product = graph_.matmul(x, w);
  const Value biased = graph_.add(product, bias);
  layers_.push_back({kind, x, w, product, biased});
  return kind == Kind::output ? biased : graph_.relu(biased);
}

// There is no automatic differentiation. Each forward step is undone by hand, last first.
Network::Backward Network::backward() {
  ck::Graph& g = graph_;
  const double share = 1 / static_cast<double>(logits_.dims()[0]);
  const Value targets = g.input("targets", logits_.dims());
  const Value log_p = g.log_softmax(logits_, 1);
  const Value loss_terms = g.mul(g.mul(log_p, targets), g.literal(-share));

  // Softmax and cross-entropy together have a simple gradient: the probabilities less the targets.
  Value dy = g.mul(g.sub(g.pointwise(PointwiseMode::exp, log_p), targets), g.literal(share));

  std::vector<Value> gradients(parameters_.size());
  for (std::size_t i = layers_.size(); i-- > 0;) {
    const Layer& layer = layers_[i];
    Value& dw = gradients[2 * i];
    Value& dbias = gradients[2 * i + 1];
    const bool needs_dx = i > 0;  // Nothing uses the gradient of the images.

    dy = reshaped(dy, layer.biased.dims());
    if (layer.kind != Kind::output) {
      dy = g.pointwise(PointwiseMode::relu_backward, dy, layer.biased);
    }
    // What was broadcast going forward is summed going back.
    if (layer.kind == Kind::conv) {
      dbias = g.reduce(ck::ReduceMode::sum, dy, {0, 2, 3});
      dy = g.pool_backward(dy, layer.product, halving());
      dw = g.wgrad(layer.x, dy, layer.w.dims());
      if (needs_dx) dy = g.dgrad(dy, layer.w, layer.x.dims());
    } else {
      dbias = g.reduce(ck::ReduceMode::sum, dy, ck::Dims{0});
      dw = g.matmul(g.transpose(layer.x), dy);
      if (needs_dx) dy = g.matmul(dy, g.transpose(layer.w));
    }
  }
  return {targets, loss_terms, gradients};
}

}  // namespace mnist
