#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {

Definition define(const Matmul& /*op*/, const Application& application) {
  const Operand& a = *application.operands[0];
  const Operand& b = *application.operands[1];
  const std::size_t columns = a.dims.size() - 1;
  const auto element = [&a, &b, columns, tolerance = application.tolerance](const Dims& index) {
    Nest nest;
    Dims at = index;
    at[index.size() - 1] = 0;
    nest.a_start = a.broadcast_offset(at);
    at = index;
    at[index.size() - 2] = 0;
    nest.b_start = b.broadcast_offset(at);
    nest.add({a.dims[columns], a.strides[columns], b.strides[b.dims.size() - 2]});
    return sum_of_products(a, b, nest).result(tolerance);
  };
  return {element, static_cast<double>(a.dims[columns])};
}

}  // namespace cudnnkit::detail
