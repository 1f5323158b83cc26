#include "reference/definition.hpp"
#include "reference/extreme.hpp"

namespace cudnnkit::detail {

Definition define(const ArgExtreme& op, const Application& application) {
  const Operand& x = *application.operands[0];
  const auto element = [&op, &x](Dims index) {
    std::vector<Estimate> candidates;
    std::vector<std::int64_t> positions;
    for (index[op.axis] = 0; index[op.axis] < x.dims[op.axis]; ++index[op.axis]) {
      const Estimate each = x.at(index);
      candidates.push_back(op.mode == ReduceMode::max ? each : each.negated());
      positions.push_back(index[op.axis]);
    }
    return position_of_maximum(candidates, positions);
  };
  return {element, static_cast<double>(x.dims[op.axis])};
}

}  // namespace cudnnkit::detail
