#pragma once

#include <cudnnkit/policy.hpp>

#include "core/types.hpp"

namespace cudnnkit::detail {

// The limit on relative L2 error for work in a type.
inline double error_limit(DataType type, Precision precision = Precision::exact) {
  if (type != f32 || precision == Precision::exact) return traits_of(type).error_limit;
  // TF32 has the mantissa of f16.
  return precision == Precision::tf32 ? traits_of(f16).error_limit : 5e-5;
}

// Noise is generous: a tensor's error is expected to stay below this share of it.
inline constexpr double expected_share_of_noise = 0.25;

// For a value that may fall on either side of a discontinuity, where the whole jump is expected.
constexpr double noise_of_jump(double jump) { return jump / expected_share_of_noise; }

}  // namespace cudnnkit::detail
