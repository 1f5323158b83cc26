#include "core/coded_memory.hpp"

namespace cudnnkit::detail {

std::optional<std::size_t> paired_axis(const Memory& elements) {
  if (bits_of(elements.type) != 4) return std::nullopt;
  std::optional<std::size_t> paired;
  for (std::size_t axis = 0; axis < elements.dims.size(); ++axis) {
    if (elements.dims[axis] == 1 || elements.strides[axis] % 2 == 0) continue;
    if (paired || elements.strides[axis] != 1 || elements.dims[axis] % 2 != 0) return std::nullopt;
    paired = axis;
  }
  return paired;
}

Memory as_bytes(const Memory& elements) {
  Memory bytes{DataType::uint8, elements.dims, elements.strides};
  if (bits_of(elements.type) != 4) return bytes;
  const std::size_t paired = paired_axis(elements).value();
  for (std::int64_t& stride : bytes.strides) stride /= 2;
  bytes.dims[paired] /= 2;
  bytes.strides[paired] = 1;
  return bytes;
}

}  // namespace cudnnkit::detail
