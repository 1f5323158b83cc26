#pragma once

#include <cudnnkit/data_type.hpp>

// Elements in host memory, in any of the four types.
namespace cudnnkit::detail {

double load_number(DataType type, const void* element);
// Rounds to nearest, ties to even.
void store_number(DataType type, double number, void* element);
double rounded(DataType type, double number);

// The type that arithmetic on `type` is done in.
constexpr DataType compute_type(DataType type) { return type == f64 ? f64 : f32; }

// The narrowest type that holds every value of both.
constexpr DataType common_type(DataType a, DataType b) {
  if (a == b) return a;
  return a == f64 || b == f64 ? f64 : f32;
}

}  // namespace cudnnkit::detail
