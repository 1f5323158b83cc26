#pragma once

#include <limits>
#include <optional>

#include "core/types.hpp"

// Elements in host memory.
namespace cudnnkit::detail {

// The widest number that a user can give. It holds every f64 and every 64-bit integer exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

Exact load_exactly(DataType type, const void* element);
double load_number(DataType type, const void* element);
// Rounds to nearest, ties to even.
void store_number(DataType type, Exact number, void* element);
double rounded(DataType type, double number);
Exact rounded_exactly(DataType type, Exact number);

// The largest magnitude of an integer type or a boolean; empty for any other type.
std::optional<double> bound_of(DataType type);
// Empty unless the number is whole and int64 holds it.
std::optional<double> bound_of(double number);

}  // namespace cudnnkit::detail
