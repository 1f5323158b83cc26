#include "reference/attention.hpp"

namespace cudnnkit::detail {

Definition define(const AttentionKernel& op, const Application& given) {
  using namespace attention;
  using Task = AttentionKernel::Task;
  // The weights are rounded to the operands' type, even where the result is in f32.
  Application application = given;
  if (given.tolerance > 0) application.tolerance = std::max(given.tolerance, error_limit(op.type));
  const Formulas formulas(op.pass, application,
                          {op.task > Task::row_terms ? KernelForm::Operands::with_row_terms
                                                     : KernelForm::Operands::as_given,
                           op.splits, op.run, op.score_factors_among(given.operands.size())});
  const Dims& q = application.operands[Pass::q]->dims;
  const bool is_second = application.result == 1;
  const auto line = [=, &op, batch = q[0]](const Dims& index) -> Line {
    const Query query{index[0] % batch, index[1], index[2], index[0] / batch};
    switch (op.task) {
      case Task::forward:
        if (!is_second) return formulas.output(query);
        return op.splits > 1 ? formulas.denominator(query) : Line{formulas.statistic(query)};
      case Task::row_terms:
        return formulas.row_terms(query);
      case Task::dq:
        return formulas.query_gradient(query);
      default:
        return formulas.key_gradient(index, is_second || op.task == Task::dv ? Pass::dv : Pass::dk);
    }
  };
  const double work =
      4 * static_cast<double>(element_count(q)) * static_cast<double>(formulas.keys());
  return {{}, per_result(application, work) * static_cast<double>(application.dims[3]), 3, line};
}

}  // namespace cudnnkit::detail
