#pragma once

#include <cstddef>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>

namespace cudnnkit::detail {

// The bytes that a bound tensor occupies.
struct Footprint {
  const void* pointer;
  DataType type;
  const Dims& dims;
  const Dims& strides;
};

// False if the two certainly share no byte. Slices that interleave in one buffer do not.
bool may_overlap(const Footprint& a, const Footprint& b);
// Whether element i of one is element i of the other, for every i.
bool coincide(const Footprint& a, const Footprint& b);
// The largest power of two that divides `address`, up to what is useful.
std::size_t alignment_of(std::size_t address);
std::size_t address_of(const void* pointer);

}  // namespace cudnnkit::detail
