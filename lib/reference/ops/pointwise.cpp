#include "reference/pointwise.hpp"

#include "reference/definition.hpp"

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
    return pointwise_estimate(function, values, application.tolerance);
  }};
}

}  // namespace cudnnkit::detail
