#include <algorithm>
#include <cmath>

#include "reference/codes.hpp"
#include "reference/definition.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {
namespace {

int nearest_code(DataType type, double x) {
  const bool is_exponent = type == DataType::fp8_e8m0;
  if (std::isnan(x)) return is_exponent ? 255 : 0;
  if (is_exponent) {
    int bits = 0;
    while (bits < 254 && x >= 1.5 * number_of_code(type, bits)) ++bits;
    return bits;
  }
  // FP4 has two zeros, and keeps the sign.
  const bool has_sign_bit = type == DataType::fp4_e2m1;
  const double target = std::clamp(has_sign_bit ? std::fabs(x) : x, -16.0, 16.0);
  int best = 0;
  for (int bits = 1; bits < (has_sign_bit ? 8 : 16); ++bits) {
    const double gain = std::fabs(number_of_code(type, best) - target) -
                        std::fabs(number_of_code(type, bits) - target);
    if (gain > 0 || (gain == 0 && bits % 2 == 0)) best = bits;
  }
  return has_sign_bit && std::signbit(x) ? best + 8 : best;
}

}  // namespace

Definition define(const Encode& op, const Application& application) {
  return {[type = op.code, &operand = *application.operands[0]](const Dims& index) -> Estimate {
    const Estimate x = operand.at(index);
    const int bits = nearest_code(type, x.value);
    const bool is_sure = x.noise == 0 || (nearest_code(type, x.value - x.noise) == bits &&
                                          nearest_code(type, x.value + x.noise) == bits);
    return {static_cast<double>(bits), is_sure ? 0 : noise_of_jump(bits_of(type) == 4 ? 15 : 255)};
  }};
}

}  // namespace cudnnkit::detail
