#pragma once

#include <cudnn.h>

#include <cudnnkit/data_type.hpp>

// What the library knows of each data type.
namespace cudnnkit::detail {

struct TypeTraits {
  const char* name;  // In messages, case lines, stored plans and glue.
  cudnnDataType_t cudnn;
  int exponent_bits;
  int mantissa_bits;
  DataType arithmetic;  // The type that its sums and pointwise operations are done in.
  // The first architecture whose tensor cores multiply it with no loss, such as 70; 0 if none do.
  int tensor_cores_from;
  double error_limit;  // On the relative L2 error of a right result in this type.
  // How much a number may lose by being too small. Kernels may flush the subnormals of every type
  // but f16 to zero.
  double underflow_step;
};

// Throws invalid_problem for a number that was cast to DataType and is none of its values.
const TypeTraits& traits_of(DataType type);

inline DataType compute_type(DataType type) { return traits_of(type).arithmetic; }
// Whether it is f16 or bf16.
inline bool is_half(DataType type) {
  return 1 + traits_of(type).exponent_bits + traits_of(type).mantissa_bits == 16;
}
// The narrowest type that holds every value of both.
DataType common_type(DataType a, DataType b);

// Whether a matmul or convolution of these operands may write that result.
inline bool is_result_type(DataType operands, DataType result) {
  return result == operands || result == compute_type(operands);
}

}  // namespace cudnnkit::detail
