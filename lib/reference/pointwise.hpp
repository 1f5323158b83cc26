#pragma once

#include <array>
#include <cudnnkit/pointwise.hpp>

#include "reference/operand.hpp"

// Any mode but `index`, which depends on position alone. Unused operands are ignored.
namespace cudnnkit::detail {

double pointwise_value(const Pointwise& op, const std::array<double, 3>& operands);
// Carries the operands' noise through the mode, and adds its own.
Estimate pointwise_estimate(const Pointwise& op, const std::array<Estimate, 3>& operands,
                            double tolerance);

}  // namespace cudnnkit::detail
