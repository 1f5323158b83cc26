#pragma once

#include <cstdint>
#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/norm.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace cudnnkit::backend {

// All tensors of a norm have the rank of x. A statistic is f32, or f64 for f64 data, and has size 1
// along each axis that it is taken over; that of a group norm is [N, groups, 1, ...]. The inverse
// variance is 1 / sqrt(the biased variance + epsilon).

/// A running mean and variance, before and after a step of training. Bind one pointer to both
/// tensors of a pair to update it in place.
struct RunningStatistics {
  Tensor mean;
  Tensor variance;  ///< Unbiased.
  Tensor new_mean;
  Tensor new_variance;
  Tensor momentum;  ///< The weight of the new batch, passed by value.
};

/// y = (x - mean) * inverse variance * scale + bias.
class CUDNNKIT_API NormBuilder {
 public:
  /// Writes the statistics, for the backward pass.
  static NormBuilder training(NormMode mode, const Tensor& x, const Output& y = {}) {
    return {Phase::training, mode, x, y};
  }
  /// A batch norm reads the statistics. The other modes compute them, and keep none.
  static NormBuilder inference(NormMode mode, const Tensor& x, const Output& y = {}) {
    return {Phase::inference, mode, x, y};
  }

  /// Default: none. A layer or RMS norm takes its axes from this, or else from the statistics.
  NormBuilder& scale(const Tensor& tensor) & { return scale_ = tensor, *this; }
  NormBuilder scale(const Tensor& tensor) && { return std::move(scale(tensor)); }
  NormBuilder& bias(const Tensor& tensor) & { return bias_ = tensor, *this; }
  NormBuilder bias(const Tensor& tensor) && { return std::move(bias(tensor)); }
  /// An RMS norm has no mean.
  NormBuilder& mean(const Tensor& tensor) & { return mean_ = tensor, *this; }
  NormBuilder mean(const Tensor& tensor) && { return std::move(mean(tensor)); }
  NormBuilder& inverse_variance(const Tensor& tensor) & {
    return inverse_variance_ = tensor, *this;
  }
  NormBuilder inverse_variance(const Tensor& tensor) && {
    return std::move(inverse_variance(tensor));
  }
  /// Default 1e-5.
  NormBuilder& epsilon(double value) & { return epsilon_ = value, epsilon_tensor_.reset(), *this; }
  NormBuilder epsilon(double value) && { return std::move(epsilon(value)); }
  /// One that is given with each run.
  NormBuilder& epsilon(const Tensor& by_value) & { return epsilon_tensor_ = by_value, *this; }
  NormBuilder epsilon(const Tensor& by_value) && { return std::move(epsilon(by_value)); }
  /// For a group norm. Default: from the sizes of the statistics.
  NormBuilder& groups(std::int64_t count) & { return groups_ = count, *this; }
  NormBuilder groups(std::int64_t count) && { return std::move(groups(count)); }
  /// For a batch norm in training.
  NormBuilder& running(const RunningStatistics& statistics) & {
    return running_ = statistics, *this;
  }
  NormBuilder running(const RunningStatistics& statistics) && {
    return std::move(running(statistics));
  }
  /// Buffers through which several GPUs share a batch norm's statistics. It then has no fallback.
  NormBuilder& peers(std::vector<Tensor> buffers) & { return peers_ = std::move(buffers), *this; }
  NormBuilder peers(std::vector<Tensor> buffers) && { return std::move(peers(std::move(buffers))); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  enum class Phase { inference, training };
  NormBuilder(Phase phase, NormMode mode, const Tensor& x, const Output& y)
      : phase_(phase), mode_(mode), x_(x), y_(y) {}

  Phase phase_;
  NormMode mode_;
  Tensor x_;
  Output y_;
  std::optional<Tensor> scale_;
  std::optional<Tensor> bias_;
  std::optional<Tensor> mean_;
  std::optional<Tensor> inverse_variance_;
  std::optional<Tensor> epsilon_tensor_;
  double epsilon_ = 1e-5;
  std::optional<std::int64_t> groups_;
  std::optional<RunningStatistics> running_;
  std::vector<Tensor> peers_;
};

/// The gradients of a norm, from the statistics that its training pass wrote.
class CUDNNKIT_API NormBackwardBuilder {
 public:
  NormBackwardBuilder(NormMode mode, const Tensor& dy, const Tensor& x, const Tensor& dx)
      : mode_(mode), dy_(dy), x_(x), dx_(dx) {}

  /// Both are required, but for the mean of an RMS norm.
  NormBackwardBuilder& mean(const Tensor& tensor) & { return mean_ = tensor, *this; }
  NormBackwardBuilder mean(const Tensor& tensor) && { return std::move(mean(tensor)); }
  NormBackwardBuilder& inverse_variance(const Tensor& tensor) & {
    return inverse_variance_ = tensor, *this;
  }
  NormBackwardBuilder inverse_variance(const Tensor& tensor) && {
    return std::move(inverse_variance(tensor));
  }
  /// The forward pass's scale, and where its gradient goes.
  NormBackwardBuilder& scale(const Tensor& tensor, const Tensor& gradient) & {
    return scale_ = tensor, scale_gradient_ = gradient, *this;
  }
  NormBackwardBuilder scale(const Tensor& tensor, const Tensor& gradient) && {
    return std::move(scale(tensor, gradient));
  }
  NormBackwardBuilder& bias_gradient(const Tensor& tensor) & {
    return bias_gradient_ = tensor, *this;
  }
  NormBackwardBuilder bias_gradient(const Tensor& tensor) && {
    return std::move(bias_gradient(tensor));
  }
  NormBackwardBuilder& peers(std::vector<Tensor> buffers) & {
    return peers_ = std::move(buffers), *this;
  }
  NormBackwardBuilder peers(std::vector<Tensor> buffers) && {
    return std::move(peers(std::move(buffers)));
  }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  NormMode mode_;
  Tensor dy_;
  Tensor x_;
  Tensor dx_;
  std::optional<Tensor> mean_;
  std::optional<Tensor> inverse_variance_;
  std::optional<Tensor> scale_;
  std::optional<Tensor> scale_gradient_;
  std::optional<Tensor> bias_gradient_;
  std::vector<Tensor> peers_;
};

// The next three are the pieces of a batch norm that cuDNN fuses with the convolutions around it.
// All their tensors but x and dy are f32, of sizes [1, C, 1, ...].

/// The sum of x and of its squares in each channel. It has an engine only after a convolution.
class CUDNNKIT_API ChannelSumsBuilder {
 public:
  ChannelSumsBuilder(const Tensor& x, const Tensor& sum, const Tensor& square_sum)
      : x_(x), sum_(sum), square_sum_(square_sum) {}

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor x_;
  Tensor sum_;
  Tensor square_sum_;
};

/// Turns those sums into the one multiplication and addition that apply the batch norm.
class CUDNNKIT_API BatchNormFinalizeBuilder {
 public:
  struct Inputs {
    Tensor sum;
    Tensor square_sum;
    Tensor scale;
    Tensor bias;
  };
  /// y = x * multiplier + addend.
  struct Outputs {
    Tensor multiplier;
    Tensor addend;
    Tensor mean;
    Tensor inverse_variance;
  };

  /// `count` is the number of elements behind each sum.
  BatchNormFinalizeBuilder(Inputs inputs, std::int64_t count, Outputs outputs)
      : inputs_(std::move(inputs)), count_(count), outputs_(std::move(outputs)) {}

  /// Default 1e-5.
  BatchNormFinalizeBuilder& epsilon(double value) & { return epsilon_ = value, *this; }
  BatchNormFinalizeBuilder epsilon(double value) && { return std::move(epsilon(value)); }
  BatchNormFinalizeBuilder& running(const RunningStatistics& statistics) & {
    return running_ = statistics, *this;
  }
  BatchNormFinalizeBuilder running(const RunningStatistics& statistics) && {
    return std::move(running(statistics));
  }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Inputs inputs_;
  std::int64_t count_;
  Outputs outputs_;
  double epsilon_ = 1e-5;
  std::optional<RunningStatistics> running_;
};

/// The gradients of a batch norm's scale and bias, and the three vectors that give dx.
class CUDNNKIT_API BatchNormWeightsBuilder {
 public:
  struct Inputs {
    Tensor dy;
    Tensor x;
    Tensor mean;
    Tensor inverse_variance;
    Tensor scale;
  };
  /// dx = dy * dy_multiplier + x * x_multiplier + addend.
  struct Outputs {
    Tensor scale_gradient;
    Tensor bias_gradient;
    Tensor dy_multiplier;
    Tensor x_multiplier;
    Tensor addend;
  };

  BatchNormWeightsBuilder(Inputs inputs, Outputs outputs)
      : inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Inputs inputs_;
  Outputs outputs_;
};

}  // namespace cudnnkit::backend
