#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <optional>

// The elements of a coded type lie in memory as bytes. Those of 4 bits go two to a byte, the first
// in the low half.
namespace cudnnkit::detail {

struct Memory {
  DataType type = f32;
  Dims dims;
  Dims strides;
};

// The axis along which elements of 4 bits share their bytes. It is empty for any other type, and if
// some row would not start and end with a byte.
std::optional<std::size_t> paired_axis(const Memory& elements);
// Elements of 4 bits must have such an axis.
Memory as_bytes(const Memory& elements);

}  // namespace cudnnkit::detail
