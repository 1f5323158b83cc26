#include "reference/codes.hpp"
#include "reference/definition.hpp"
#include "reference/pointwise.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const PackedMatmul& op, const Application& application) {
  const std::int64_t depth = application.operands[0]->dims[1];
  const auto product = [&op, application, depth](std::int64_t row, std::int64_t column) {
    Sum sum;
    for (std::int64_t term = 0; term < depth; ++term) {
      sum.add_product(application.operands[0]->at(Dims{row, term}),
                      dequantized(op.weights, application.operands, 1, {term, column}));
    }
    return sum.result(application.tolerance);
  };
  const auto element = [&op, product, columns = application.dims[1],
                        apply = Arithmetic{application.tolerance}](const Dims& index) {
    if (op.gate == Presence::absent) return product(index[0], index[1]);
    const auto half = [&](std::int64_t which) {
      return product(index[0], which * columns + index[1]);
    };
    return apply(PointwiseMode::mul, apply(op.activation, half(op.activated_half)),
                 half(1 - op.activated_half));
  };
  // Decoding a weight costs as much as several multiply-adds.
  return {element, 16 * static_cast<double>(depth)};
}

}  // namespace cudnnkit::detail
