#include "reference/attention.hpp"

namespace cudnnkit::detail {

Definition define(const AttentionPass& op, const Application& application) {
  using namespace attention;
  const Formulas formulas(op, application);
  const std::size_t result = application.result;
  const Dims& q = application.operands[Pass::q]->dims;
  const double work =
      4 * static_cast<double>(element_count(q)) * static_cast<double>(formulas.keys());
  if (op.is_statistic(result)) {
    const auto element = [=, &op, dims = application.dims](const Dims& index) {
      return op.is_forward() ? formulas.statistic(query_at(index))
                             : formulas.bias_gradient(index, dims);
    };
    return {element, per_result(application, work)};
  }
  const auto line = [=, &op](const Dims& index) {
    if (op.is_forward()) return formulas.output(query_at(index));
    return result == Pass::dq ? formulas.query_gradient(query_at(index))
                              : formulas.key_gradient(index, result);
  };
  return {{}, per_result(application, work) * static_cast<double>(application.dims[3]), 3, line};
}

}  // namespace cudnnkit::detail
