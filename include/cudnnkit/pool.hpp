#pragma once

#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <utility>

namespace cudnnkit {

enum class PoolMode {
  max,                      ///< The gradient goes to the first of equal maxima.
  average,                  ///< Padding counts as zeros.
  average_without_padding,  ///< Divides by the number of real elements in the window.
};

/// Whether a last window that reaches past the padding gives a result.
enum class PoolRounding {
  floor,  ///< It does not.
  /// It does if it starts before the data ends, as with PyTorch's `ceil_mode`. What lies past the
  /// padding never counts toward an average.
  ceil,
};

/// The geometry of a pooling. Each size takes one value, or one per spatial dimension.
class Pool {
 public:
  Pool(PoolMode mode, const Dims& window) : mode_(mode), window_(window), stride_(window) {}
  Pool(PoolMode mode, std::int64_t window) : Pool(mode, Dims{window}) {}

  /// Default: the window, so that windows do not overlap.
  Pool& stride(const Dims& values) & { return stride_ = values, *this; }
  Pool stride(const Dims& values) && { return std::move(stride(values)); }
  Pool& stride(std::int64_t value) & { return stride(Dims{value}); }
  Pool stride(std::int64_t value) && { return std::move(stride(value)); }
  /// Added before the data, and after it unless `post_padding` is set. Less than the window.
  /// Default 0.
  Pool& padding(const Dims& values) & { return padding_ = values, *this; }
  Pool padding(const Dims& values) && { return std::move(padding(values)); }
  Pool& padding(std::int64_t value) & { return padding(Dims{value}); }
  Pool padding(std::int64_t value) && { return std::move(padding(value)); }
  /// Added after the data. Default: as `padding`.
  Pool& post_padding(const Dims& values) & { return post_padding_ = values, *this; }
  Pool post_padding(const Dims& values) && { return std::move(post_padding(values)); }
  Pool& post_padding(std::int64_t value) & { return post_padding(Dims{value}); }
  Pool post_padding(std::int64_t value) && { return std::move(post_padding(value)); }
  /// The distance between the elements of a window. Default 1. Only a Graph takes another.
  Pool& dilation(const Dims& values) & { return dilation_ = values, *this; }
  Pool dilation(const Dims& values) && { return std::move(dilation(values)); }
  Pool& dilation(std::int64_t value) & { return dilation(Dims{value}); }
  Pool dilation(std::int64_t value) && { return std::move(dilation(value)); }

  /// Default floor.
  Pool& rounding(PoolRounding value) & { return rounding_ = value, *this; }
  Pool rounding(PoolRounding value) && { return std::move(rounding(value)); }

  PoolMode mode() const { return mode_; }
  PoolRounding rounding() const { return rounding_; }
  const Dims& window() const { return window_; }
  const Dims& stride() const { return stride_; }
  const Dims& dilation() const { return dilation_; }
  const Dims& padding() const { return padding_; }
  const Dims& post_padding() const { return post_padding_.empty() ? padding_ : post_padding_; }

 private:
  PoolMode mode_;
  Dims window_;
  Dims stride_;
  Dims padding_{0};
  Dims post_padding_;
  Dims dilation_{1};
  PoolRounding rounding_ = PoolRounding::floor;
};

}  // namespace cudnnkit
