#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <optional>

// Arithmetic on sizes and strides. The stride of a size-1 axis never matters here.
namespace cudnnkit::detail {

struct StridedDims {
  Dims dims;
  Dims strides;
};

Dims filled(std::size_t rank, std::int64_t value);
Dims iota(std::size_t rank);
Dims permuted(const Dims& values, const Dims& order);
Dims inserted(const Dims& values, std::size_t at, std::int64_t value);
Dims sublist(const Dims& values, std::size_t begin, std::size_t end);

// Dense strides with the axes in `order`, slowest first.
Dims strides_in_order(const Dims& dims, const Dims& order);
// The axes from slowest to fastest.
Dims memory_order(const Dims& strides);
// Elements from the first to one past the last; 0 if empty.
std::int64_t span(const Dims& dims, const Dims& strides);
bool same_places(const Dims& dims, const Dims& strides, const Dims& other_strides);
// Whether two elements may share an address. Axes that interleave count as overlapping.
bool overlaps_itself(const Dims& dims, const Dims& strides);
// No gaps and no overlap, in any axis order.
bool is_dense(const Dims& dims, const Dims& strides);
// Strides that show the same elements under `new_dims`, if any do.
std::optional<Dims> reshaped_strides(const Dims& dims, const Dims& strides, const Dims& new_dims);
// Strides that repeat the tensor to fill `new_dims`, as NumPy does.
Dims broadcast_strides(const Dims& dims, const Dims& strides, const Dims& new_dims);

inline std::int64_t offset_of(const Dims& index, const Dims& strides) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

// The index of the element at `position` in logical order.
Dims index_at(std::int64_t position, const Dims& dims);

// Steps to the next index in logical order. False after the last, when it wraps to zeros.
inline bool advance(Dims& index, const Dims& dims) {
  for (std::size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < dims[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

}  // namespace cudnnkit::detail
