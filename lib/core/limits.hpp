#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/data_type.hpp>

namespace cudnnkit::detail {

// Low enough that byte sizes, and sums of a few of them, cannot overflow 64 bits.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 48;
// cuDNN keeps paddings, strides and dilations in 32 bits, and many kernels their indices too.
inline constexpr std::int64_t max_int32 = 0x7fffffff;
inline constexpr std::size_t max_backend_rank = 8;
inline constexpr std::size_t max_graph_nodes = 100'000;
inline constexpr std::size_t max_profile_bytes = std::size_t{1} << 20;
// No card holds a tensor or a workspace this large, and splitting one would take minutes.
inline constexpr std::size_t max_device_bytes = std::size_t{1} << 40;
// Sums of byte sizes stop here, where they cannot overflow and no allocation can succeed.
inline constexpr std::size_t beyond_any_memory = std::size_t{1} << 60;
// What cudaMalloc gives, and enough for every engine.
inline constexpr std::size_t workspace_alignment = 256;
// The most alignment that any engine is told of or glue makes use of.
inline constexpr std::size_t useful_alignment = 16;
// Work at which the choice of engine outweighs the cost of a launch or a copy.
inline constexpr double large_multiply_adds = 4e6;

template <class T>
constexpr T divide_up(T value, T unit) {
  return (value + unit - 1) / unit;
}

template <class T>
constexpr T round_up(T value, T unit) {
  return divide_up(value, unit) * unit;
}

constexpr std::int64_t power_of_two_from(std::int64_t count) {
  std::int64_t power = 1;
  while (power < count) power *= 2;
  return power;
}

// The fewest elements that fill a whole multiple of `useful_alignment`.
inline std::int64_t aligned_length(DataType type) {
  return static_cast<std::int64_t>(divide_up(8 * useful_alignment, bits_of(type)));
}

}  // namespace cudnnkit::detail
