#include <cmath>
#include <utility>

#include "reference/definition.hpp"
#include "reference/extreme.hpp"
#include "reference/pointwise.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

using Line = std::vector<Estimate>;
using Mode = PointwiseMode;

Line read_line(const Operand& operand, Dims index, std::size_t axis) {
  Line line;
  for (index[axis] = 0; index[axis] < operand.dims[axis]; ++index[axis]) {
    line.push_back(operand.at(index));
  }
  return line;
}

Line forward(SoftmaxMode mode, Line x, const Arithmetic& apply) {
  Maximum maximum;
  for (const Estimate& each : x) maximum.add(each);
  Sum sum;
  double rest = 0;  // The sum less the 1 of the first maximum.
  bool has_maximum = false;
  for (Estimate& each : x) {
    // Any shift gives the same result, so an error in the maximum does not count.
    each = apply(Mode::sub, each, {maximum.result().value});
    sum.add(apply(Mode::exp, each));
    if (each.value != 0 || std::exchange(has_maximum, true)) rest += std::exp(each.value);
  }
  const Estimate log_total{std::log1p(rest), apply(Mode::log, sum.result(apply.tolerance)).noise};
  for (Estimate& each : x) {
    each = apply(Mode::sub, each, log_total);
    if (mode == SoftmaxMode::softmax) each = apply(Mode::exp, each);
  }
  return x;
}

Line backward(SoftmaxMode mode, Line dy, const Line& y, const Arithmetic& apply) {
  const bool logarithmic = mode == SoftmaxMode::log_softmax_backward;
  Sum sum;
  for (std::size_t i = 0; i < dy.size(); ++i) {
    sum.add_product(dy[i], logarithmic ? Estimate{1} : y[i]);
  }
  const Estimate total = sum.result(apply.tolerance);
  for (std::size_t i = 0; i < dy.size(); ++i) {
    dy[i] = logarithmic ? apply(Mode::sub, dy[i], apply(Mode::mul, apply(Mode::exp, y[i]), total))
                        : apply(Mode::mul, y[i], apply(Mode::sub, dy[i], total));
  }
  return dy;
}

}  // namespace

Definition define(const Softmax& op, const Application& application) {
  const auto axis = static_cast<std::size_t>(op.axis);
  const auto line = [mode = op.mode, axis, application](const Dims& index) {
    const Arithmetic apply{application.tolerance};
    Line first = read_line(*application.operands[0], index, axis);
    if (application.operands.size() == 1) return forward(mode, std::move(first), apply);
    return backward(mode, std::move(first), read_line(*application.operands[1], index, axis),
                    apply);
  };
  return {{}, static_cast<double>(application.dims[axis]), axis, line};
}

}  // namespace cudnnkit::detail
