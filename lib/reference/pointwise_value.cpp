#include <algorithm>
#include <cmath>

#include "reference/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

constexpr double root_half = 0.70710678118654752440;
constexpr double root_two_over_pi = 0.79788456080286535588;
constexpr double gelu_cubic = 0.044715;

double truth(bool holds) { return holds ? 1 : 0; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double sigmoid_slope(double x) { return sigmoid(x) * sigmoid(-x); }
double normal_cdf(double x) { return std::erfc(-x * root_half) / 2; }
// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
double gelu_logit(double x) { return 2 * root_two_over_pi * (x + gelu_cubic * x * x * x); }

double relu(const Pointwise& op, double x) {
  if (std::isnan(x)) return x;
  if (x > op.lower_clip()) return std::min(x, op.upper_clip());
  return op.slope() == 0 ? op.lower_clip() : op.lower_clip() + op.slope() * (x - op.lower_clip());
}

double relu_backward(const Pointwise& op, double dy, double x) {
  const bool clipped = std::isfinite(op.upper_clip()) && !(x < op.upper_clip());
  if (clipped || (x <= op.lower_clip() && op.slope() == 0)) return 0;
  return x > op.lower_clip() || op.slope() == 0 ? dy : dy * op.slope();
}

double gelu_tanh_slope(double x) {
  const double logit_slope = 2 * root_two_over_pi * (1 + 3 * gelu_cubic * x * x);
  return sigmoid(gelu_logit(x)) + x * sigmoid_slope(gelu_logit(x)) * logit_slope;
}

}  // namespace

double pointwise_value(const Pointwise& op, const std::array<double, 3>& operands) {
  using Mode = PointwiseMode;
  const auto [a, b, c] = operands;
  const double beta = op.beta();
  // clang-format off
  switch (op.mode()) {
    case Mode::identity: case Mode::index: return a;
    case Mode::abs: return std::fabs(a);
    case Mode::ceil: return std::ceil(a);
    case Mode::cos: return std::cos(a);
    case Mode::erf: return std::erf(a);
    case Mode::exp: return std::exp(a);
    case Mode::floor: return std::floor(a);
    case Mode::log: return std::log(a);
    case Mode::neg: return -a;
    case Mode::reciprocal: return 1 / a;
    case Mode::rsqrt: return 1 / std::sqrt(a);
    case Mode::sin: return std::sin(a);
    case Mode::sqrt: return std::sqrt(a);
    case Mode::tan: return std::tan(a);
    case Mode::logical_not: return truth(a == 0);
    case Mode::relu: return relu(op, a);
    case Mode::tanh: return std::tanh(a);
    case Mode::sigmoid: return sigmoid(a);
    case Mode::elu: return a > 0 ? a : op.alpha() * std::expm1(a);
    case Mode::gelu: return a * normal_cdf(a);
    case Mode::gelu_tanh: return a * sigmoid(gelu_logit(a));
    case Mode::softplus:
      return (std::max(beta * a, 0.0) + std::log1p(std::exp(-std::fabs(beta * a)))) / beta;
    case Mode::swish: return a * sigmoid(beta * a);
    case Mode::add: return a + b;
    case Mode::add_square: return a + b * b;
    case Mode::sub: return a - b;
    case Mode::mul: return a * b;
    case Mode::div: return a / b;
    case Mode::mod: return std::fmod(a, b);
    case Mode::floor_mod: return floored(std::fmod(a, b), b);
    case Mode::pow: return std::pow(a, b);
    case Mode::min: return std::isnan(b) || b < a ? b : a;
    case Mode::max: return std::isnan(b) || b > a ? b : a;
    case Mode::atan2: return std::atan2(a, b);
    case Mode::equal: return truth(a == b);
    case Mode::not_equal: return truth(a != b);
    case Mode::greater: return truth(a > b);
    case Mode::greater_equal: return truth(a >= b);
    case Mode::less: return truth(a < b);
    case Mode::less_equal: return truth(a <= b);
    case Mode::logical_and: return truth(a != 0 && b != 0);
    case Mode::logical_or: return truth(a != 0 || b != 0);
    case Mode::relu_backward: return relu_backward(op, a, b);
    case Mode::tanh_backward: return a * 4 * sigmoid_slope(2 * b);
    case Mode::sigmoid_backward: return a * sigmoid_slope(b);
    case Mode::elu_backward: return b > 0 ? a : a * op.alpha() * std::exp(b);
    case Mode::gelu_backward:
      return a * (normal_cdf(b) + b * root_two_over_pi / 2 * std::exp(-b * b / 2));
    case Mode::gelu_tanh_backward: return a * gelu_tanh_slope(b);
    case Mode::softplus_backward: return a * sigmoid(beta * b);
    case Mode::swish_backward: return a * (sigmoid(beta * b) + beta * b * sigmoid_slope(beta * b));
    case Mode::select: return c != 0 ? a : b;
  }
  // clang-format on
  return a;
}

}  // namespace cudnnkit::detail
