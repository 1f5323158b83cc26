#pragma once

#include <cstdint>
#include <limits>
#include <utility>

namespace cudnnkit {

/// Every pointwise mode of cuDNN. Comparisons and logic give booleans, and read nonzero as true.
enum class PointwiseMode {
  // One operand.
  identity,
  abs,
  ceil,
  cos,
  erf,
  exp,
  floor,
  log,
  neg,
  reciprocal,
  rsqrt,
  sin,
  sqrt,
  tan,
  logical_not,
  index,  ///< Each element's position along `Pointwise::axis`.
  relu,
  tanh,
  sigmoid,
  elu,
  gelu,       ///< With erf.
  gelu_tanh,  ///< The tanh approximation.
  softplus,
  swish,
  // Two operands (a, b).
  add,
  add_square,  ///< a + b * b.
  sub,
  mul,
  div,
  mod,  ///< As C's fmod.
  pow,
  min,
  max,
  atan2,
  equal,
  not_equal,
  greater,
  greater_equal,
  less,
  less_equal,
  logical_and,
  logical_or,
  // Gradients of activations. Two operands (dy, x), where x is the activation's input.
  relu_backward,
  tanh_backward,
  sigmoid_backward,
  elu_backward,
  gelu_backward,
  gelu_tanh_backward,
  softplus_backward,
  swish_backward,
  // Three operands (a, b, condition).
  select,  ///< a where the condition holds, else b.
  // Two operands.
  floor_mod,  ///< The remainder with the sign of b, as Python's %.
};

/// A pointwise mode and its parameters. A bare mode converts to it. Setting a parameter that the
/// mode does not read is an error.
class Pointwise {
 public:
  Pointwise(PointwiseMode mode) : mode_(mode) {}

  /// relu: the knee. Default 0.
  Pointwise& lower_clip(double value) & { return lower_clip_ = value, *this; }
  Pointwise lower_clip(double value) && { return std::move(lower_clip(value)); }
  /// relu: the largest result. Default infinity.
  Pointwise& upper_clip(double value) & { return upper_clip_ = value, *this; }
  Pointwise upper_clip(double value) && { return std::move(upper_clip(value)); }
  /// relu: the slope below the knee, for a leaky ReLU. Default 0.
  Pointwise& slope(double value) & { return slope_ = value, *this; }
  Pointwise slope(double value) && { return std::move(slope(value)); }
  /// elu: the scale of the negative side. Default 1.
  Pointwise& alpha(double value) & { return alpha_ = value, *this; }
  Pointwise alpha(double value) && { return std::move(alpha(value)); }
  /// softplus and swish: the scale of the input. Default 1.
  Pointwise& beta(double value) & { return beta_ = value, *this; }
  Pointwise beta(double value) && { return std::move(beta(value)); }
  /// index: the axis to count along. Default 0.
  Pointwise& axis(std::int64_t value) & { return axis_ = value, *this; }
  Pointwise axis(std::int64_t value) && { return std::move(axis(value)); }

  PointwiseMode mode() const { return mode_; }
  double lower_clip() const { return lower_clip_; }
  double upper_clip() const { return upper_clip_; }
  double slope() const { return slope_; }
  double alpha() const { return alpha_; }
  double beta() const { return beta_; }
  std::int64_t axis() const { return axis_; }

 private:
  PointwiseMode mode_;
  double lower_clip_ = 0;
  double upper_clip_ = std::numeric_limits<double>::infinity();
  double slope_ = 0;
  double alpha_ = 1;
  double beta_ = 1;
  std::int64_t axis_ = 0;
};

}  // namespace cudnnkit
