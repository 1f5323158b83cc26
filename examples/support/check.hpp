#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "host_tensor.hpp"

namespace example {

/// The error allowed in any element, as a fraction of the largest expected value.
struct Tolerance {
  double relative;
};
/// Tight enough that operands rounded to TF32 would fail.
inline constexpr Tolerance f32_tolerance{5e-5};
inline constexpr Tolerance f16_tolerance{5e-3};

/// Prints the claim if it holds, and throws if it does not.
inline void check(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("expected that " + claim);
  std::cout << "ok: " << claim << '\n';
}

/// Prints the largest error, or throws with the first wrong element. NaN is always wrong.
inline void check_close(const std::string& name, const HostTensor& actual,
                        const HostTensor& expected, Tolerance tolerance) {
  if (actual.dims != expected.dims) throw std::runtime_error(name + " has the wrong sizes");
  double scale = 0;
  for (const double value : expected.values) scale = std::max(scale, std::abs(value));

  double worst = 0;
  std::size_t wrong = 0;
  std::ostringstream first;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const double error = std::abs(actual.values[i] - expected.values[i]);
    worst = std::max(worst, error);
    if (error <= tolerance.relative * scale || wrong++ > 0) continue;
    first << "element " << i << " is " << actual.values[i] << " and not " << expected.values[i];
  }
  if (wrong > 0) {
    first << "; " << wrong << " of " << expected.values.size() << " are wrong, by up to " << worst;
    throw std::runtime_error(name + ": " + first.str());
  }
  std::cout << "ok: " << name << " matches the CPU, relative error " << worst / scale << '\n';
}

}  // namespace example
