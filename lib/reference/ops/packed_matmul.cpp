#include "reference/codes.hpp"
#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const PackedMatmul& op, const Application& application) {
  const std::int64_t depth = application.operands[0]->dims[1];
  const auto element = [&op, application, depth](const Dims& index) {
    Sum sum;
    for (std::int64_t term = 0; term < depth; ++term) {
      sum.add_product(application.operands[0]->at(Dims{index[0], term}),
                      dequantized(op.weights, application.operands, 1, {term, index[1]}));
    }
    return sum.result(application.tolerance);
  };
  // Decoding a weight costs as much as several multiply-adds.
  return {element, 16 * static_cast<double>(depth)};
}

}  // namespace cudnnkit::detail
