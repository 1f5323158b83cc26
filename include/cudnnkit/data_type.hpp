#pragma once

#include <cstddef>
#include <cudnnkit/export.hpp>
#include <iosfwd>
#include <string>

namespace cudnnkit {

/// How elements are stored. Arithmetic is in f32, or in f64 for f64 tensors.
/// Later releases may add types.
enum class DataType { f16, bf16, f32, f64 };

inline constexpr DataType f16 = DataType::f16;
inline constexpr DataType bf16 = DataType::bf16;
inline constexpr DataType f32 = DataType::f32;
inline constexpr DataType f64 = DataType::f64;

/// Such as "f16".
CUDNNKIT_API std::string to_string(DataType type);
CUDNNKIT_API std::ostream& operator<<(std::ostream& out, DataType type);

/// Bytes in one element.
constexpr std::size_t size_of(DataType type) {
  switch (type) {
    case f16:
    case bf16:
      return 2;
    case f32:
      return 4;
    case f64:
      return 8;
  }
  return 0;
}

}  // namespace cudnnkit
