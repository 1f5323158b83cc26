#pragma once

#include <cstddef>

namespace cudnnkit {

/// How elements are stored. Arithmetic is in f32, or in f64 for f64 tensors.
enum class DataType { f16, bf16, f32, f64 };

inline constexpr DataType f16 = DataType::f16;
inline constexpr DataType bf16 = DataType::bf16;
inline constexpr DataType f32 = DataType::f32;
inline constexpr DataType f64 = DataType::f64;

/// Bytes in one element.
constexpr std::size_t size_of(DataType type) {
  if (type == f64) return 8;
  return type == f32 ? 4 : 2;
}

}  // namespace cudnnkit
