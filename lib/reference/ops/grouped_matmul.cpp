#include <algorithm>

#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const GroupedMatmul& op, const Application& application) {
  const Operand& tokens = *application.operands[0];
  const Operand& other = *application.operands[1];
  const Operand& starts = *application.operands[2];
  // Expert e has the tokens from bounds[e] to bounds[e + 1].
  std::vector<std::int64_t> bounds;
  for (std::int64_t expert = 0; expert < starts.dims[0]; ++expert) {
    const auto least = static_cast<double>(bounds.empty() ? 0 : bounds.back());
    bounds.push_back(static_cast<std::int64_t>(
        std::clamp(starts.at(Dims{expert}).value, least, static_cast<double>(tokens.dims[0]))));
  }
  bounds.push_back(tokens.dims[0]);
  const auto element = [&, bounds, tolerance = application.tolerance](const Dims& index) {
    Nest nest;
    if (op.is_forward()) {
      const std::int64_t expert =
          std::upper_bound(bounds.begin(), bounds.end(), index[0]) - bounds.begin() - 1;
      if (expert < 0) return Estimate{};
      nest.a_start = tokens.broadcast_offset({index[0], 0});
      nest.b_start = other.broadcast_offset({expert, 0, index[1]});
      nest.add({tokens.dims[1], tokens.strides[1], other.strides[1]});
    } else {
      const std::int64_t first = bounds[index[0]];
      nest.a_start = tokens.broadcast_offset({first, index[1]});
      nest.b_start = other.broadcast_offset({first, index[2]});
      nest.add({bounds[index[0] + 1] - first, tokens.strides[0], other.strides[0]});
    }
    return sum_of_products(tokens, other, nest).result(tolerance);
  };
  return {element, static_cast<double>(op.is_forward() ? tokens.dims[1]
                                                       : tokens.dims[0] / starts.dims[0] + 1)};
}

}  // namespace cudnnkit::detail
