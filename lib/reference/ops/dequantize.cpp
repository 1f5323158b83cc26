#include <array>
#include <cmath>

#include "core/numbers.hpp"
#include "reference/codes.hpp"
#include "reference/definition.hpp"

namespace cudnnkit::detail {

double number_of_code(DataType type, int bits) {
  constexpr std::array fp4_magnitudes{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
  if (type == DataType::fp8_e8m0) return bits == 255 ? std::nan("") : std::ldexp(1, bits - 127);
  if (type == DataType::uint4 || bits < 8)
    return type == DataType::fp4_e2m1 ? fp4_magnitudes.at(bits) : bits;
  return type == DataType::int4 ? bits - 16 : -fp4_magnitudes.at(bits - 8);
}

Estimate dequantized(const Dequantize& op, const Operands& operands, std::size_t first,
                     const Dims& index) {
  const DataType arithmetic = op.to == f64 ? f64 : f32;
  const bool is_paired = op.paired_axis != Dequantize::unpaired;
  Dims at = index;
  if (is_paired) at[op.paired_axis] /= 2;
  Estimate x = operands[first]->at(at);
  if (is_coded(op.code)) {
    const int byte = static_cast<int>(x.value);
    const int bits = !is_paired ? byte : index[op.paired_axis] % 2 == 0 ? byte % 16 : byte / 16;
    x = {number_of_code(op.code, bits), x.noise > 0 ? HUGE_VAL : 0};
  }
  for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = index[axis] / op.block[axis];
  if (const Operand* const* const zero_points = op.zero_points_in(operands)) {
    const Estimate zero = (*zero_points)->at(at);
    x = {rounded(arithmetic, x.value - rounded(arithmetic, zero.value)), x.noise + zero.noise};
  }
  if (const Operand* const* const scales = op.scales_in(operands, first)) {
    const Estimate scale = (*scales)->at(at);
    const double noise =
        x.noise == 0 && scale.noise == 0
            ? 0
            : x.noise * (std::fabs(scale.value) + scale.noise) + scale.noise * std::fabs(x.value);
    x = {rounded(arithmetic, x.value * rounded(arithmetic, scale.value)), noise};
  }
  return converted(op.to, x);
}

Definition define(const Dequantize& op, const Application& application) {
  return {[&op, operands = application.operands](const Dims& index) {
    return dequantized(op, operands, 0, index);
  }};
}

}  // namespace cudnnkit::detail
