#pragma once

#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/value.hpp>
#include <optional>
#include <utility>

namespace cudnnkit {

/// Which elements of x [N, C, ...] share a mean and a variance. Later releases may add modes.
enum class NormMode {
  layer,           ///< Those along some axes, usually the last.
  rms,             ///< The same, but no mean is subtracted.
  instance,        ///< Those of one channel of one sample.
  batch,           ///< Those of one channel, over all samples.
  group,           ///< Those of one group of channels of one sample.
  adaptive_layer,  ///< As `layer`, with a scale and a bias for each sample.
};

/// The settings of a norm in a Graph. A bare mode converts to it.
class Norm {
 public:
  /// Each has the sizes of the normalized axes for a layer or RMS norm, and else [C]. One with the
  /// rank of x may have any sizes that broadcast to it.
  struct Affine {
    std::optional<Value> scale{};
    std::optional<Value> bias{};
  };
  /// They are f32, or f64, with the rank of x and size 1 along each normalized axis. Those of a
  /// group norm are [N, groups, 1, ...]. They cost nothing unless they are read.
  struct Statistics {
    std::optional<Value> mean;  ///< An RMS norm has none.
    Value inverse_variance;     ///< 1 / sqrt(the biased variance + epsilon).
  };
  struct Result {
    Value y;
    Statistics statistics;
  };
  /// Of sizes [C]. Training moves each toward the batch's own by the share `momentum`. The batch's
  /// variance is then the sum of squared deviations over max(count - 1, 1).
  struct Running {
    Value mean;
    Value variance;
    double momentum = 0.1;
  };
  /// The last two have the sizes of the scale.
  struct Gradients {
    Value dx;
    Value dscale;
    Value dbias;
  };

  Norm(NormMode mode) : mode_(mode) {}

  /// For a layer or RMS norm. Default: the last.
  Norm& axes(const Dims& values) & { return axes_ = values, *this; }
  Norm axes(const Dims& values) && { return std::move(axes(values)); }
  /// A group norm needs it.
  Norm& groups(std::int64_t count) & { return groups_ = count, *this; }
  Norm groups(std::int64_t count) && { return std::move(groups(count)); }
  /// Default 1e-5.
  Norm& epsilon(double value) & { return epsilon_ = value, *this; }
  Norm epsilon(double value) && { return std::move(epsilon(value)); }

  NormMode mode() const { return mode_; }
  const std::optional<Dims>& axes() const { return axes_; }
  std::optional<std::int64_t> groups() const { return groups_; }
  double epsilon() const { return epsilon_; }

 private:
  NormMode mode_;
  std::optional<Dims> axes_;
  std::optional<std::int64_t> groups_;
  double epsilon_ = 1e-5;
};

}  // namespace cudnnkit
