#pragma once

#include <cudnnkit/layout.hpp>
#include <string>

#include "../../examples/applications/resnet/network.hpp"

namespace cudnnkit::test {

enum class Norms { folded, in_graph };

// The types and sizes of a ResNet-50's parameters, with no contents.
inline example::Tensors resnet50_parameters(Norms norms, DataType weights, DataType vectors) {
  constexpr std::int64_t width = 64;
  example::Tensors all;
  const auto layer = [&](const std::string& conv, const std::string& norm, const Dims& filter) {
    all[conv + ".weight"] = {weights, filter, {}};
    if (norms == Norms::folded) all[conv + ".bias"] = {vectors, {filter[0]}, {}};
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"}) {
      if (norms == Norms::in_graph) all[norm + part] = {vectors, {filter[0]}, {}};
    }
  };
  layer("conv1", "bn1", {width, 3, 7, 7});
  std::int64_t channels = width;
  int stage = 0;
  for (const int blocks : {3, 4, 6, 3}) {
    const std::int64_t inner = width << stage++;
    for (int i = 0; i < blocks; ++i) {
      const std::string name = "layer" + std::to_string(stage) + "." + std::to_string(i) + ".";
      layer(name + "conv1", name + "bn1", {inner, channels, 1, 1});
      layer(name + "conv2", name + "bn2", {inner, inner, 3, 3});
      layer(name + "conv3", name + "bn3", {4 * inner, inner, 1, 1});
      if (i == 0) layer(name + "downsample.0", name + "downsample.1", {4 * inner, channels, 1, 1});
      channels = 4 * inner;
    }
  }
  all["fc.weight"] = {weights, {1000, channels}, {}};
  all["fc.bias"] = {vectors, {1000}, {}};
  return all;
}

inline Graph resnet50(Norms norms, DataType weights, DataType vectors,
                      const Layout& layout = channels_last) {
  return resnet::build_network(resnet50_parameters(norms, weights, vectors), f16,
                               {{32, 3, 224, 224}, layout});
}

}  // namespace cudnnkit::test
