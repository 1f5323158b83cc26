// How rounding errors pass through a pointwise mode, found by moving each operand by its noise.
#include <algorithm>
#include <cmath>
#include <limits>

#include "reference/pointwise.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
using Values = std::array<double, 3>;

constexpr double infinity = std::numeric_limits<double>::infinity();
// One operation rounds a few times, where the tolerance allows for a long sum.
constexpr double share_of_tolerance = 1.0 / 8;

bool compares(Mode mode) { return mode >= Mode::equal && mode <= Mode::logical_or; }

// The size that the mode's own rounding is relative to.
double rounding_scale(const Pointwise& op, const Values& x, double result) {
  const double size = std::fabs(result);
  if (compares(op.mode())) return 0;
  // clang-format off
  switch (op.mode()) {
    case Mode::identity: case Mode::abs: case Mode::neg: case Mode::ceil: case Mode::floor:
    case Mode::logical_not: case Mode::min: case Mode::max: case Mode::select:
      return 0;
    case Mode::relu:
      return op.slope() == 0 ? 0 : size + std::fabs(op.lower_clip());
    case Mode::add_square:
      return std::max(size, x[1] * x[1]);
    // The usual formulas for these subtract terms of size 1.
    case Mode::cos: case Mode::sin: case Mode::tan: case Mode::log: case Mode::elu:
    case Mode::gelu: case Mode::gelu_tanh: case Mode::softplus:
      return std::max(size, 0.5);
    case Mode::tanh_backward: case Mode::sigmoid_backward: case Mode::gelu_backward:
    case Mode::gelu_tanh_backward: case Mode::swish_backward:
      return std::max(size, std::fabs(x[0]));
    default:
      return size;
  }
  // clang-format on
}

// A change in the result above this, when the operand moves, is a step across a discontinuity.
double least_jump(const Pointwise& op, const Values& x, std::size_t operand) {
  if (compares(op.mode())) return 0;
  switch (op.mode()) {
    case Mode::ceil:
    case Mode::floor:
    case Mode::logical_not:
      return 0;
    case Mode::relu_backward:
      return operand == 1 ? 0 : infinity;
    case Mode::elu_backward:
      return operand == 1 && op.alpha() != 1 ? std::fabs(x[0] * (op.alpha() - 1)) / 2 : infinity;
    case Mode::select:
      return operand == 2 ? 0 : infinity;
    case Mode::mod:
    case Mode::floor_mod:
      return std::fabs(x[1]) / 2;
    case Mode::atan2:
      return 1;
    default:
      return infinity;
  }
}

// The one value of the operand where the mode may differ from both sides, or has a pole.
double special_point(Mode mode, const Values& x, std::size_t operand) {
  return mode == Mode::equal || mode == Mode::not_equal ? x[1 - operand] : 0;
}

double change_within(const Pointwise& op, const Values& x, std::size_t operand, double reach,
                     double result) {
  double largest = 0;
  const auto probe = [&](double at) {
    Values moved = x;
    moved[operand] = at;
    const double other = pointwise_value(op, moved);
    if (other == result || (std::isnan(other) && std::isnan(result))) return;
    const double change = std::fabs(other - result);
    largest = std::isnan(change) ? infinity : std::max(largest, change);
  };
  probe(x[operand] - reach);
  probe(x[operand] + reach);
  const double point = special_point(op.mode(), x, operand);
  if (std::fabs(x[operand] - point) <= reach) probe(point);
  return largest;
}

double passed_noise(const Pointwise& op, const Values& x, std::size_t operand, double noise,
                    double result) {
  if (!std::isfinite(noise)) return infinity;
  const double least = least_jump(op, x, operand);
  if (least < infinity) {
    const double jump = change_within(op, x, operand, 2 * noise, result);
    if (jump > least) return noise_of_jump(jump);
    if ((op.mode() == Mode::mod || op.mode() == Mode::floor_mod) && 4 * noise > least)
      return noise_of_jump(2 * least);
  }
  return change_within(op, x, operand, noise, result);
}

}  // namespace

Estimate pointwise_estimate(const Pointwise& op, const std::array<Estimate, 3>& operands,
                            double tolerance) {
  const Values x{operands[0].value, operands[1].value, operands[2].value};
  const double result = pointwise_value(op, x);
  // Sums of small whole numbers, such as indices, are exact unless they may be held in 16 bits.
  const bool counts = (op.mode() == Mode::add || op.mode() == Mode::sub) &&
                      tolerance <= error_limit(f32) && x[0] == std::floor(x[0]) &&
                      x[1] == std::floor(x[1]) && std::fabs(x[0]) + std::fabs(x[1]) <= 0x1p24;
  const double own = std::isfinite(result) && !counts
                         ? share_of_tolerance * tolerance * rounding_scale(op, x, result)
                         : 0;
  // A factor that is flushed to zero takes the product with it.
  const bool has_exponential =
      op.mode() == Mode::swish || (op.mode() > Mode::relu_backward && op.mode() < Mode::select);
  const double flushed = has_exponential && tolerance >= error_limit(f32) && std::isfinite(x[0])
                             ? 0x1p-119 * std::fabs(x[0])
                             : 0;
  double squares = own * own + flushed * flushed;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].noise == 0) continue;
    const double noise = passed_noise(op, x, i, operands[i].noise, result);
    squares += noise * noise;
  }
  // Moving one factor at a time misses the product of two errors.
  if (op.mode() == Mode::mul) squares += std::pow(operands[0].noise * operands[1].noise, 2);
  return {result, std::sqrt(squares)};
}

}  // namespace cudnnkit::detail
