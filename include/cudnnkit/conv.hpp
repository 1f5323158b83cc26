#pragma once

#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <utility>

namespace cudnnkit {

enum class ConvMode {
  cross_correlation,  ///< What deep-learning frameworks call convolution.
  convolution,        ///< True convolution: the filter is flipped.
};

/// The geometry of a convolution. Each setter takes one value, or one per spatial dimension.
/// Gradients use the geometry of the forward convolution.
class Conv {
 public:
  /// Zeros added before the data, and after it unless `post_padding` is set. Default 0.
  Conv& padding(const Dims& values) & { return padding_ = values, *this; }
  Conv padding(const Dims& values) && { return std::move(padding(values)); }
  Conv& padding(std::int64_t value) & { return padding(Dims{value}); }
  Conv padding(std::int64_t value) && { return std::move(padding(value)); }
  /// Zeros added after the data. Default: as `padding`.
  Conv& post_padding(const Dims& values) & { return post_padding_ = values, *this; }
  Conv post_padding(const Dims& values) && { return std::move(post_padding(values)); }
  Conv& post_padding(std::int64_t value) & { return post_padding(Dims{value}); }
  Conv post_padding(std::int64_t value) && { return std::move(post_padding(value)); }
  /// Default 1.
  Conv& stride(const Dims& values) & { return stride_ = values, *this; }
  Conv stride(const Dims& values) && { return std::move(stride(values)); }
  Conv& stride(std::int64_t value) & { return stride(Dims{value}); }
  Conv stride(std::int64_t value) && { return std::move(stride(value)); }
  /// The distance between filter taps. Default 1.
  Conv& dilation(const Dims& values) & { return dilation_ = values, *this; }
  Conv dilation(const Dims& values) && { return std::move(dilation(values)); }
  Conv& dilation(std::int64_t value) & { return dilation(Dims{value}); }
  Conv dilation(std::int64_t value) && { return std::move(dilation(value)); }
  /// Default 1. Never inferred, so that a wrong filter shape is an error.
  Conv& groups(std::int64_t count) & { return groups_ = count, *this; }
  Conv groups(std::int64_t count) && { return std::move(groups(count)); }
  /// Default cross_correlation.
  Conv& mode(ConvMode mode) & { return mode_ = mode, *this; }
  Conv mode(ConvMode mode) && { return std::move(this->mode(mode)); }

  const Dims& padding() const { return padding_; }
  const Dims& post_padding() const { return post_padding_.empty() ? padding_ : post_padding_; }
  const Dims& stride() const { return stride_; }
  const Dims& dilation() const { return dilation_; }
  std::int64_t groups() const { return groups_; }
  ConvMode mode() const { return mode_; }

 private:
  Dims padding_{0};
  Dims post_padding_;
  Dims stride_{1};
  Dims dilation_{1};
  std::int64_t groups_ = 1;
  ConvMode mode_ = ConvMode::cross_correlation;
};

}  // namespace cudnnkit
