#pragma once

#include <utility>
#include <vector>

namespace cudnnkit {

enum class ResizeMode {
  nearest,
  linear,  ///< Along each spatial axis, so bilinear for an image. It does not antialias.
};

/// Where result i lies in x, when `in` elements become `out`. The names are ONNX's.
enum class Coordinates {
  half_pixel,          ///< (i + 0.5) * in / out - 0.5.
  align_corners,       ///< i * (in - 1) / (out - 1).
  asymmetric,          ///< i * in / out.
  pytorch_half_pixel,  ///< As `half_pixel`, but 0 if out is 1.
};

/// Which element a nearest resize takes for a place between two.
enum class NearestMode { floor, ceil, round_prefer_floor, round_prefer_ceil };

/// The settings of a resize. A bare mode converts to it, and means what it does in PyTorch.
/// PyTorch's "nearest-exact" is `half_pixel` with `round_prefer_ceil`, and ONNX's default is
/// `half_pixel` with `round_prefer_floor`.
class Resize {
 public:
  Resize(ResizeMode mode)
      : mode_(mode),
        coordinates_(mode == ResizeMode::nearest ? Coordinates::asymmetric
                                                 : Coordinates::half_pixel) {}

  /// Default: asymmetric for nearest, and half_pixel for linear.
  Resize& coordinates(Coordinates value) & { return coordinates_ = value, *this; }
  Resize coordinates(Coordinates value) && { return std::move(coordinates(value)); }
  /// Default floor.
  Resize& nearest(NearestMode value) & { return nearest_ = value, *this; }
  Resize nearest(NearestMode value) && { return std::move(nearest(value)); }

  /// One, or one for each spatial axis, in place of out / in, as PyTorch's `scale_factor` and
  /// ONNX's `scales`. `align_corners` does not use it, nor does an axis whose size stays the same.
  Resize& scale_factors(std::vector<double> values) & {
    return scale_factors_ = std::move(values), *this;
  }
  Resize scale_factors(std::vector<double> values) && {
    return std::move(scale_factors(std::move(values)));
  }

  ResizeMode mode() const { return mode_; }
  const std::vector<double>& scale_factors() const { return scale_factors_; }
  Coordinates coordinates() const { return coordinates_; }
  NearestMode nearest() const { return nearest_; }

 private:
  ResizeMode mode_;
  Coordinates coordinates_;
  NearestMode nearest_ = NearestMode::floor;
  std::vector<double> scale_factors_;
};

}  // namespace cudnnkit
