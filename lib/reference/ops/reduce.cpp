#include <cmath>

#include "reference/definition.hpp"
#include "reference/extreme.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

Estimate reduce_element(ReduceMode mode, const Application& application, const Dims& index) {
  const Operand& x = *application.operands[0];
  Nest nest;
  nest.a_start = x.broadcast_offset(index);
  double count = 1;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (application.dims[axis] != 1) continue;
    nest.add({x.dims[axis], x.strides[axis], 0});
    count *= static_cast<double>(x.dims[axis]);
  }
  if (mode == ReduceMode::sum || mode == ReduceMode::mean) {
    Sum sum;
    nest.for_each([&](std::int64_t offset, std::int64_t) { sum.add(x.at(offset)); });
    const Estimate total = sum.result(application.tolerance);
    return mode == ReduceMode::sum ? total : Estimate{total.value / count, total.noise / count};
  }
  if (mode == ReduceMode::product) {
    Estimate product{1};
    nest.for_each([&](std::int64_t offset, std::int64_t) {
      const Estimate factor = x.at(offset);
      product.noise = product.noise * (std::fabs(factor.value) + factor.noise) +
                      std::fabs(product.value) * factor.noise;
      product.value *= factor.value;
    });
    return {product.value, product.noise + std::fabs(product.value) * application.tolerance};
  }
  const double sign = mode == ReduceMode::max ? 1 : -1;
  Maximum maximum;
  nest.for_each([&](std::int64_t offset, std::int64_t) {
    const Estimate term = x.at(offset);
    maximum.add({sign * term.value, term.noise});
  });
  return {sign * maximum.result().value, maximum.result().noise};
}

}  // namespace

Definition define(const Reduction& op, const Application& application) {
  return {[mode = op.mode, application](const Dims& index) {
            return reduce_element(mode, application, index);
          },
          per_result(application, element_count(application.operands[0]->dims))};
}

}  // namespace cudnnkit::detail
