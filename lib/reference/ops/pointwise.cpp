#include "reference/pointwise.hpp"

#include "reference/definition.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {

Definition define(const Elementwise& op, const Application& application) {
  return {[&op, &function = op.function, application](const Dims& index) -> Estimate {
    if (function.mode() == PointwiseMode::index)
      return {static_cast<double>(index[function.axis()])};
    std::array<Estimate, 3> values;
    for (std::size_t i = 0; i < application.operands.size(); ++i)
      values[i] = application.operands[i]->at(index);
    if (op.numbers() == Numbers::whole) {
      if (const std::optional<Estimate> exact = whole_estimate(function, values)) return *exact;
    }
    for (Estimate& each : values) {
      // A large integer that meets a real number is rounded to the type of the arithmetic.
      if (op.numbers() == Numbers::real && std::fabs(each.value) > 0x1p24 &&
          std::fabs(each.value) <= 0x1p63 && each.noise == 0)
        each.noise = static_cast<double>(std::fabs(
            each.exact() -
            rounded_exactly(application.tolerance < error_limit(f32) ? f64 : f32, each.exact())));
    }
    return pointwise_estimate(function, values, application.tolerance);
  }};
}

}  // namespace cudnnkit::detail
