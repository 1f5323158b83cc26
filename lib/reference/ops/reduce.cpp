#include <cmath>

#include "reference/definition.hpp"
#include "reference/extreme.hpp"
#include "reference/pointwise.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

// Empty if a term is uncertain.
std::optional<Estimate> whole_total(ReduceMode mode, const Operand& x, const Nest& nest) {
  std::optional<Estimate> total = Estimate{mode == ReduceMode::sum ? 0.0 : 1.0};
  nest.for_each([&](std::int64_t offset, std::int64_t) {
    if (total)
      total = whole_estimate(mode == ReduceMode::sum ? PointwiseMode::add : PointwiseMode::mul,
                             {*total, x.at(offset)});
  });
  return total;
}

Estimate reduce_element(const Reduction& op, const Application& application, const Dims& index) {
  const ReduceMode mode = op.mode;
  const Operand& x = *application.operands[0];
  Nest nest;
  nest.a_start = x.broadcast_offset(index);
  double count = 1;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (application.dims[axis] != 1) continue;
    nest.add({x.dims[axis], x.strides[axis], 0});
    count *= static_cast<double>(x.dims[axis]);
  }
  if (op.numbers() == Numbers::whole && (mode == ReduceMode::sum || mode == ReduceMode::product)) {
    if (const std::optional<Estimate> total = whole_total(mode, x, nest)) return *total;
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
  const auto ordered = [&](const Estimate& each) {
    return mode == ReduceMode::max ? each : each.negated();
  };
  Maximum maximum;
  nest.for_each([&](std::int64_t offset, std::int64_t) { maximum.add(ordered(x.at(offset))); });
  return ordered(maximum.result());
}

}  // namespace

Definition define(const Reduction& op, const Application& application) {
  return {[&op, application](const Dims& index) { return reduce_element(op, application, index); },
          per_result(application, element_count(application.operands[0]->dims))};
}

}  // namespace cudnnkit::detail
