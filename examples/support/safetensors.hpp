#pragma once

#include <cstdint>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

/// A file that cannot be used. The message names it and says why.
class BadFile : public std::runtime_error {
 public:
  BadFile(const std::string& path, const std::string& why)
      : std::runtime_error(path + ": " + why) {}
};

/// A tensor in host memory, packed.
struct Tensor {
  cudnnkit::DataType type = cudnnkit::f32;
  cudnnkit::Dims dims;
  std::vector<char> bytes;
};
using Tensors = std::map<std::string, Tensor>;

/// The floating-point tensors of a safetensors file, by name. Throws BadFile.
Tensors read_safetensors(const std::string& path);

}  // namespace example
