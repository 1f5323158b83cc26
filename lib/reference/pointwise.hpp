#pragma once

#include <array>
#include <cudnnkit/pointwise.hpp>
#include <optional>

#include "reference/operand.hpp"

// Any mode but `index`, which depends on position alone. Unused operands are ignored.
namespace cudnnkit::detail {

// A remainder with the sign of the dividend, as one with the sign of the divisor.
template <class Number>
Number floored(Number remainder, Number divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

double pointwise_value(const Pointwise& op, const std::array<double, 3>& operands);
// Carries the operands' noise through the mode, and adds its own.
Estimate pointwise_estimate(const Pointwise& op, const std::array<Estimate, 3>& operands,
                            double tolerance);

// The same for Numbers::whole. Empty if an operand is uncertain.
std::optional<Estimate> whole_estimate(const Pointwise& op,
                                       const std::array<Estimate, 3>& operands);

// One pointwise operation at a time, with the error that each may add.
struct Arithmetic {
  double tolerance;

  Estimate operator()(PointwiseMode mode, const Estimate& a, const Estimate& b = {}) const {
    return pointwise_estimate(mode, {a, b, {}}, tolerance);
  }
};

}  // namespace cudnnkit::detail
