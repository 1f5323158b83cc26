#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/policy.hpp>
#include <limits>

namespace cudnnkit::detail {

// The limit on relative L2 error for work in a type.
constexpr double error_limit(DataType type, Precision precision = Precision::exact) {
  if (type == f64) return 1e-12;
  if (type == bf16) return 1.5e-2;
  if (type == f16 || precision == Precision::tf32) return 2e-3;
  return precision == Precision::tf32x3 ? 5e-5 : 2e-5;
}

// How much a number may lose by being too small for the type. Kernels may flush the subnormals of
// every type but f16 to zero.
constexpr double underflow_step(DataType type) {
  if (type == f16) return 0x1p-24;
  return type == f64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

// Noise is generous: a tensor's error is expected to stay below this share of it.
inline constexpr double expected_share_of_noise = 0.25;

// For a value that may fall on either side of a discontinuity, where the whole jump is expected.
constexpr double noise_of_jump(double jump) { return jump / expected_share_of_noise; }

}  // namespace cudnnkit::detail
