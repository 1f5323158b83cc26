#pragma once

#include <cstddef>
#include <cudnnkit/export.hpp>
#include <iosfwd>
#include <string>

namespace cudnnkit {

/// How elements are stored. Arithmetic is in f32, or in f64 for f64 tensors.
/// Later releases may add types.
enum class DataType {
  // A Graph computes on these four.
  f16,
  bf16,
  f32,
  f64,
  // A Graph reads these, and `cast` and `output` make them. A number rounds to the nearest that the
  // type has, so one out of range gives the largest. To an integer, NaN gives 0.
  int8,
  uint8,
  int32,
  uint32,
  int64,
  boolean,  ///< One byte, 0 or 1. Any number but 0 converts to 1.
  fp8_e4m3,
  fp8_e5m2,
  // So it does these, which are meant for `quantize` and `dequantize`.
  fp8_e8m0,  ///< A power of two, for block scales.
  fp4_e2m1,  ///< Two to a byte, as are the next two. The first is in the low half.
  int4,
  uint4,
  // Only cuDNN's engines read these, through the builders.
  bit,  ///< cuDNN's own boolean, which it stores eight to a byte.
  int8x4,
  uint8x4,
  int8x32,
  complex_f32,
  complex_f64,
  fast_f32_for_fp8,  ///< Only a compute type: sums of FP8 products, in fewer bits than f32.
  fp8_e5m3,
};

inline constexpr DataType f16 = DataType::f16;
inline constexpr DataType bf16 = DataType::bf16;
inline constexpr DataType f32 = DataType::f32;
inline constexpr DataType f64 = DataType::f64;

/// Such as "f16".
CUDNNKIT_API std::string to_string(DataType type);
CUDNNKIT_API std::ostream& operator<<(std::ostream& out, DataType type);

/// Bits in one element.
constexpr std::size_t bits_of(DataType type) {
  // clang-format off
  switch (type) {
    case DataType::bit: return 1;
    case DataType::fp4_e2m1: case DataType::int4: case DataType::uint4: return 4;
    case DataType::int8: case DataType::uint8: case DataType::boolean:
    case DataType::fp8_e4m3: case DataType::fp8_e5m2: case DataType::fp8_e8m0:
    case DataType::fp8_e5m3: return 8;
    case f16: case bf16: return 16;
    case f32: case DataType::int32: case DataType::uint32:
    case DataType::int8x4: case DataType::uint8x4: case DataType::fast_f32_for_fp8: return 32;
    case f64: case DataType::int64: case DataType::complex_f32: return 64;
    case DataType::complex_f64: return 128;
    case DataType::int8x32: return 256;
  }
  // clang-format on
  return 0;
}

/// Bytes in one element, rounded up.
constexpr std::size_t size_of(DataType type) { return (bits_of(type) + 7) / 8; }

}  // namespace cudnnkit
