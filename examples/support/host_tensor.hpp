#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/layout.hpp>
#include <random>
#include <vector>

#include "cuda.hpp"

namespace example {

/// Numbers on the CPU, in double and always in logical order, whatever layout the GPU's copy has.
struct HostTensor {
  cudnnkit::Dims dims;
  std::vector<double> values;
};

inline std::size_t count(const cudnnkit::Dims& dims) {
  return static_cast<std::size_t>(cudnnkit::element_count(dims));
}

inline HostTensor zeros(const cudnnkit::Dims& dims) {
  return {dims, std::vector<double>(count(dims))};
}

/// Uniform in [-1, 1), and different on each call. Every run of a program sees the same numbers.
inline HostTensor random_tensor(const cudnnkit::Dims& dims) {
  static std::mt19937 generator;
  std::uniform_real_distribution<float> uniform{-1, 1};
  HostTensor tensor = zeros(dims);
  for (double& value : tensor.values) value = uniform(generator);
  return tensor;
}

/// Where element `index` of the logical order lies in memory.
inline std::size_t offset(std::size_t index, const cudnnkit::Dims& dims,
                          const cudnnkit::Dims& strides) {
  auto rest = static_cast<std::int64_t>(index);
  std::int64_t result = 0;
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    result += rest % dims[axis] * strides[axis];
    rest /= dims[axis];
  }
  return static_cast<std::size_t>(result);
}

/// Rounds to T, which is float or __half. The layout must leave no gaps.
template <class T>
DeviceArray<T> to_device(const HostTensor& tensor,
                         const cudnnkit::Layout& layout = cudnnkit::packed) {
  const cudnnkit::Dims strides = layout.strides(tensor.dims);
  std::vector<T> memory(tensor.values.size());
  for (std::size_t i = 0; i < memory.size(); ++i) {
    memory.at(offset(i, tensor.dims, strides)) = static_cast<float>(tensor.values[i]);
  }
  return DeviceArray<T>{memory};
}

/// Waits for the device, then reads `array` as a tensor of these sizes and this layout.
template <class T>
HostTensor to_host(const DeviceArray<T>& array, const cudnnkit::Dims& dims,
                   const cudnnkit::Layout& layout = cudnnkit::packed) {
  const cudnnkit::Dims strides = layout.strides(dims);
  const std::vector<T> memory = array.download();
  HostTensor tensor = zeros(dims);
  for (std::size_t i = 0; i < tensor.values.size(); ++i) {
    tensor.values[i] = static_cast<float>(memory.at(offset(i, dims, strides)));
  }
  return tensor;
}

}  // namespace example
