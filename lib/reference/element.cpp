#include "reference/element.hpp"

#include "core/conv_roles.hpp"
#include "reference/extreme.hpp"
#include "reference/pointwise.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

Estimate matmul_element(const Application& application, const Dims& index) {
  const Operand& a = *application.operands[0];
  const Operand& b = *application.operands[1];
  Nest nest;
  Dims at = index;
  at[index.size() - 1] = 0;
  nest.a_start = a.broadcast_offset(at);
  at = index;
  at[index.size() - 2] = 0;
  nest.b_start = b.broadcast_offset(at);
  const std::size_t columns = a.dims.size() - 1;
  nest.add({a.dims[columns], a.strides[columns], b.strides[b.dims.size() - 2]});
  return sum_of_products(a, b, nest).result(application.tolerance);
}

Estimate pointwise_element(const Application& application, const Dims& index) {
  const Pointwise& op = application.what.pointwise;
  if (op.mode() == PointwiseMode::index) return {static_cast<double>(index[op.axis()])};
  std::array<Estimate, 3> values;
  for (std::size_t i = 0; i < application.operands.size(); ++i) {
    const Operand& operand = *application.operands[i];
    values[i] = operand.at(operand.broadcast_offset(index));
  }
  return pointwise_estimate(op, values, application.tolerance);
}

Estimate reduce_element(const Application& application, const Dims& index) {
  const Operand& x = *application.operands[0];
  const ReduceMode mode = application.what.reduce;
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
  const double sign = mode == ReduceMode::max ? 1 : -1;
  Maximum maximum;
  nest.for_each([&](std::int64_t offset, std::int64_t) {
    const Estimate term = x.at(offset);
    maximum.add({sign * term.value, term.noise});
  });
  return {sign * maximum.result().value, maximum.result().noise};
}

}  // namespace

Estimate element_of(const Application& application, const Dims& index) {
  switch (application.what.kind) {
    case OperationKind::matmul:
      return matmul_element(application, index);
    case OperationKind::conv:
    case OperationKind::dgrad:
    case OperationKind::wgrad:
      return conv_element(application, index);
    case OperationKind::reduce:
      return reduce_element(application, index);
    case OperationKind::pool:
      return pool_element(application, index);
    case OperationKind::pool_backward:
      return pool_backward_element(application, index);
    case OperationKind::pointwise:
      break;
  }
  return pointwise_element(application, index);
}

double terms_per_element(const Application& application) {
  const auto count = [](const Dims& dims) { return static_cast<double>(element_count(dims)); };
  const OperationKind kind = application.what.kind;
  const double results = count(application.dims);
  if (results == 0 || kind == OperationKind::pointwise) return 1;
  const Dims& first = application.operands[0]->dims;
  if (multiplies(kind)) {
    return multiply_adds(kind, {first, application.operands[1]->dims, application.dims}) / results;
  }
  if (kind == OperationKind::reduce) return count(first) / results;
  const double window = count(application.what.pool.window());
  return kind == OperationKind::pool ? window : window * window * count(first) / results;
}

}  // namespace cudnnkit::detail
