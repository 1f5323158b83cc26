#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const F16Scaling& op, const Application& application) {
  return {[scaling = op.scaling, operands = application.operands](const Dims& index) -> Estimate {
    constexpr int least_exponent = -126;
    const Estimate given = operands[0]->at(index);
    const double x = given.value;
    if (scaling == Scaling::exponent) {
      const int own = std::isfinite(x) && x != 0 ? std::ilogb(x) - 14 : least_exponent;
      return {static_cast<double>(std::max(own, least_exponent))};
    }
    const auto exponent = static_cast<int>(std::clamp(operands[1]->at(index).value, -252.0, 254.0));
    if (scaling == Scaling::restored)
      return {std::ldexp(x, exponent), std::ldexp(given.noise, exponent)};
    if (!std::isfinite(x)) return {scaling == Scaling::high ? x : 0};
    const double scaled = std::ldexp(x, -exponent);
    const double high =
        x == 0 ? x : rounded(f16, std::copysign(std::max(std::fabs(scaled), 0x1p-24), x));
    return {scaling == Scaling::low ? rounded(f16, scaled - high) : high};
  }};
}

}  // namespace cudnnkit::detail
