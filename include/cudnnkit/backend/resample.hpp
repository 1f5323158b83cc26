#pragma once

#include <cstdint>
#include <cudnnkit/backend/operations.hpp>
#include <utility>

namespace cudnnkit::backend {

enum class ResampleMode { nearest, bilinear };

struct Fraction {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;
};

/// Interpolation, with the same geometry along each spatial axis. Result i is x at the middle of
/// its window, i * stride - padding + (window - 1) / 2. Of two nearest elements it takes the first.
/// The defaults are the one form that cuDNN has an engine for: bilinear, forward, to twice the
/// size, in f32 and channels_last. Result i is then x at i / 2, and the last value repeats, which
/// is neither of PyTorch's conventions.
class CUDNNKIT_API ResampleBuilder {
 public:
  static ResampleBuilder forward(ResampleMode mode, const Tensor& x, const Tensor& y) {
    return {OperationKind::pool, mode, x, y};
  }
  static ResampleBuilder backward(ResampleMode mode, const Tensor& dy, const Tensor& dx) {
    return {OperationKind::pool_backward, mode, dx, dy};
  }

  /// Default 2.
  ResampleBuilder& window(std::int64_t size) & { return window_ = size, *this; }
  ResampleBuilder window(std::int64_t size) && { return std::move(window(size)); }
  /// The step through x from one result to the next. Default 1/2.
  ResampleBuilder& stride(Fraction step) & { return stride_ = step, *this; }
  ResampleBuilder stride(Fraction step) && { return std::move(stride(step)); }
  /// Copies of the edge. Defaults 1/2 and 1.
  ResampleBuilder& padding(Fraction before, Fraction after) & {
    return padding_ = before, post_padding_ = after, *this;
  }
  ResampleBuilder padding(Fraction before, Fraction after) && {
    return std::move(padding(before, after));
  }

  /// Where each nearest element is in its window, counted row by row: an int8 tensor with the
  /// sizes of y. The forward operation may write it, and the backward one needs it.
  ResampleBuilder& indices(const Tensor& tensor) & { return indices_ = tensor, *this; }
  ResampleBuilder indices(const Tensor& tensor) && { return std::move(indices(tensor)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  ResampleBuilder(OperationKind kind, ResampleMode mode, const Tensor& x, const Tensor& y)
      : kind_(kind), mode_(mode), x_(x), y_(y) {}

  OperationKind kind_;
  ResampleMode mode_;
  Tensor x_;
  Tensor y_;
  std::int64_t window_ = 2;
  Fraction stride_{1, 2};
  Fraction padding_{1, 2};
  Fraction post_padding_{1, 1};
  std::optional<Tensor> indices_;
};

}  // namespace cudnnkit::backend
