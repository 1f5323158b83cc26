#pragma once

#include "core/types.hpp"

// Elements in host memory.
namespace cudnnkit::detail {

double load_number(DataType type, const void* element);
// Rounds to nearest, ties to even.
void store_number(DataType type, double number, void* element);
double rounded(DataType type, double number);

}  // namespace cudnnkit::detail
