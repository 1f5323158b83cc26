// The network as the paper writes it. Folding the norms, choosing layouts and ordering the
// additions for cuDNN are left to `compile`.
#include "network.hpp"

#include <utility>

namespace resnet {
namespace {

namespace ck = cudnnkit;

class Builder {
 public:
  Builder(const example::Tensors& parameters, ck::DataType type)
      : parameters_(parameters), graph_(type) {}

  ck::Graph build(const Images& images) && {
    ck::Value x = graph_.input("images", images.dims, images.storage);
    x = graph_.relu(layer(x, "conv1", "bn1", 2));
    x = graph_.pool(x, ck::Pool(ck::PoolMode::max, 3).stride(2).padding(1));
    for (int stage = 1; stage <= 4; ++stage) {
      const auto name = [&](int i) {
        return "layer" + std::to_string(stage) + "." + std::to_string(i) + ".";
      };
      for (int i = 0; i == 0 || has_any(name(i)); ++i)
        x = block(x, name(i), stage > 1 && i == 0 ? 2 : 1);
    }
    x = graph_.reshape(graph_.reduce(ck::ReduceMode::mean, x, {2, 3}), {x.dims()[0], x.dims()[1]});
    x = graph_.matmul(x, graph_.transpose(parameter("fc.weight")));
    graph_.output("logits", graph_.bias(x, parameter("fc.bias")), ck::f32);
    return std::move(graph_);
  }

 private:
  ck::Value block(const ck::Value& x, const std::string& name, std::int64_t stride) {
    const bool bottleneck = has_any(name + "conv3.") || has_any(name + "bn3.");
    ck::Value y = graph_.relu(layer(x, name + "conv1", name + "bn1", bottleneck ? 1 : stride));
    y = layer(y, name + "conv2", name + "bn2", bottleneck ? stride : 1);
    if (bottleneck) y = layer(graph_.relu(y), name + "conv3", name + "bn3", 1);
    const bool resizes = y.dims() != x.dims();
    return graph_.relu(graph_.add(
        y, resizes ? layer(x, name + "downsample.0", name + "downsample.1", stride) : x));
  }

  ck::Value layer(const ck::Value& x, const std::string& conv, const std::string& norm,
                  std::int64_t stride) {
    const ck::Value w = parameter(conv + ".weight");
    const std::int64_t padding = w.dims().size() > 2 ? w.dims()[2] / 2 : 0;
    ck::Value y = graph_.conv(x, w, ck::Conv{}.padding(padding).stride(stride));
    if (!has_any(norm + ".") && has_any(conv + ".bias"))
      return graph_.bias(y, parameter(conv + ".bias"));

    const ck::Value variance = graph_.add(parameter(norm + ".running_var"), graph_.literal(1e-5));
    y = graph_.bias(y, graph_.pointwise(ck::PointwiseMode::neg, parameter(norm + ".running_mean")));
    y = graph_.scale(y, graph_.pointwise(ck::PointwiseMode::rsqrt, variance));
    y = graph_.scale(y, parameter(norm + ".weight"));
    return graph_.bias(y, parameter(norm + ".bias"));
  }

  bool has_any(const std::string& prefix) const {
    const auto next = parameters_.lower_bound(prefix);
    return next != parameters_.end() && next->first.rfind(prefix, 0) == 0;
  }

  ck::Value parameter(const std::string& name) {
    const auto found = parameters_.find(name);
    if (found == parameters_.end()) {
      throw std::invalid_argument("it has no floating-point tensor " + name +
                                  ". Use a ResNet with the names of torchvision or timm.");
    }
    return graph_.constant(name, found->second.dims, found->second.type);
  }

  const example::Tensors& parameters_;
  ck::Graph graph_;
};

}  // namespace

ck::Graph build_network(const example::Tensors& parameters, ck::DataType type,
                        const Images& images) {
  return Builder(parameters, type).build(images);
}

}  // namespace resnet
