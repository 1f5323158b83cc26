#pragma once

#include <cstdint>
#include <cudnnkit/graph.hpp>

#include "../support/safetensors.hpp"

namespace gpt2 {

struct Shape {
  std::int64_t layers = 0;
  std::int64_t width = 0;
  std::int64_t vocabulary = 0;
  std::int64_t positions = 0;
};

/// Drops the prefix that some files give every name, and reads the model's sizes. Throws
/// std::runtime_error if a tensor that gives one is missing.
Shape normalize(example::Tensors& tensors);

/// One step of greedy decoding, for `count` new tokens. All its state is in device memory, so every
/// step has the same bindings. Besides the file's tensors, those are:
///   tokens    int32 [capacity]. It reads the new ones, and writes the next after them.
///   position  int32: that of the first new token. It moves on by `count`.
///   keys.N, values.N   the cache of layer N, which must start as zeros.
/// Throws std::runtime_error or cudnnkit::Error if a tensor is missing or has the wrong sizes.
cudnnkit::Graph build_step(const example::Tensors& tensors, const Shape& shape,
                           cudnnkit::DataType type, std::int64_t count, std::int64_t capacity);

}  // namespace gpt2
