#include "reference/definition.hpp"
#include "reference/tf32.hpp"

namespace cudnnkit::detail {
namespace {

float high_part(float number) {
  constexpr float least = 0x1p-136F;
  if (!std::isfinite(number) || number == 0) return number;
  const float step = std::max(std::ldexp(1.0F, std::ilogb(number) - 10), least);
  return std::copysign(std::max(std::trunc(std::fabs(number) / step) * step, least), number);
}

}  // namespace

Definition define(const Tf32Part& op, const Application& application) {
  return {[half = op.half, &x = *application.operands[0]](const Dims& index) -> Estimate {
    const auto whole = static_cast<float>(x.at(index).value);
    const float high = high_part(whole);
    if (half == Tf32Half::high) return {high};
    if (!std::isfinite(whole)) return {0};
    return {half == Tf32Half::low ? round_to_tf32(whole - high) : high};
  }};
}

}  // namespace cudnnkit::detail
