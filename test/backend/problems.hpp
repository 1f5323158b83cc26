#pragma once

#include <cudnnkit/backend.hpp>
#include <string>

// Tensors and graphs that several tests of the builders start from.
namespace cudnnkit::test {

inline backend::Tensor tensor(const std::string& name, const Dims& dims, DataType type = f32,
                              const Layout& layout = packed) {
  return backend::TensorBuilder(name, type, dims).layout(layout).build();
}

inline backend::Tensor passing(const std::string& name, const Dims& dims, DataType type = f32,
                               const Layout& layout = packed) {
  return backend::TensorBuilder(name, type, dims).layout(layout).make_virtual().build();
}

inline backend::Tensor by_value(const std::string& name, std::size_t rank, DataType type = f32) {
  return backend::TensorBuilder(name, type, std::vector<int>(rank, 1)).by_value().build();
}

inline backend::OperationGraph graph_of(const backend::Target& target,
                                        const std::vector<backend::Operation>& operations) {
  return backend::OperationGraphBuilder(target).add(operations).build();
}

// A 3x3 convolution that precompiled engines take on every card.
struct SmallConv {
  explicit SmallConv(DataType type = f32, const Layout& layout = packed)
      : x(tensor("x", {2, 16, 12, 12}, type, layout)),
        w(tensor("w", {16, 16, 3, 3}, type, layout)),
        y(tensor("y", {2, 16, 12, 12}, type, layout)) {}

  backend::OperationGraph on(const backend::Target& target) const {
    return graph_of(target, {backend::ConvBuilder::forward(x, w, y, geometry).build()});
  }

  Conv geometry = Conv{}.padding(1);
  backend::Tensor x;
  backend::Tensor w;
  backend::Tensor y;
};

}  // namespace cudnnkit::test
