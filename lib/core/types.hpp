#pragma once

#include <cudnnkit/data_type.hpp>

namespace cudnnkit::detail {

enum class Encoding {
  real,  // One of the four floating-point types that operations compute on.
  fp8,   // It saturates where a real type would overflow.
  signed_integer,
  unsigned_integer,
  boolean,
  coded,   // It lies in memory as bytes, which must be decoded before they are computed on.
  opaque,  // Only cuDNN reads it.
};

// What the library knows of each data type.
struct TypeTraits {
  const char* name;        // In messages, case lines, stored plans and glue.
  const char* cudnn_name;  // Not the enumerator itself, which older headers lack.
  int since_cudnn_9;       // The first minor version that has it; 0 if all do.
  Encoding encoding;
  DataType arithmetic = f32;  // The type that its sums and pointwise operations are done in.
  int exponent_bits = 0;
  int mantissa_bits = 0;
  // The first architecture whose tensor cores multiply it with no loss, such as 70; 0 if none do.
  int tensor_cores_from = 0;
  double error_limit = 0;  // On the relative L2 error of a right result in this type.
  // How much a number may lose by being too small. Kernels may flush the subnormals of every type
  // but f16 to zero.
  double underflow_step = 0;
};

// Throws invalid_problem for a number that was cast to DataType and is none of its values.
const TypeTraits& traits_of(DataType type);

inline DataType compute_type(DataType type) { return traits_of(type).arithmetic; }
inline bool is_real(DataType type) { return traits_of(type).encoding == Encoding::real; }
inline bool is_fp8(DataType type) { return traits_of(type).encoding == Encoding::fp8; }
inline bool is_coded(DataType type) { return traits_of(type).encoding == Encoding::coded; }
// Whether no element of it can be converted to a number on its own.
inline bool is_opaque(DataType type) { return traits_of(type).encoding >= Encoding::coded; }
inline bool is_integer(DataType type) {
  const Encoding encoding = traits_of(type).encoding;
  return encoding == Encoding::signed_integer || encoding == Encoding::unsigned_integer;
}
// Whether it is an integer that f32 cannot hold.
inline bool is_wide_integer(DataType type) { return is_integer(type) && bits_of(type) > 8; }
// Whether it is a number of one byte. Either 16-bit type holds all its values.
inline bool is_byte(DataType type) { return !is_opaque(type) && bits_of(type) == 8; }
// Whether it is f16 or bf16.
inline bool is_half(DataType type) { return is_real(type) && bits_of(type) == 16; }
// The narrowest real type that holds every value of both. Any other type counts as its arithmetic.
DataType common_type(DataType a, DataType b);

// Whether a matmul or convolution of these operands may write that result.
inline bool is_result_type(DataType operands, DataType result) {
  return (result == operands && is_real(result)) || result == compute_type(operands);
}

}  // namespace cudnnkit::detail
