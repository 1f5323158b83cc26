#pragma once

#include <cudnnkit/backend/operations.hpp>

namespace cudnnkit::backend {

/// Between wide numbers and narrow ones that share a scale in blocks, as in MXFP8 and NVFP4.
/// `block` gives the sizes of a block along the last axes, and `scales` has one element for each.
/// It needs cuDNN 9.7, has engines from Blackwell on, and has no fallback.
class CUDNNKIT_API BlockScaleBuilder {
 public:
  /// Writes y and the scales. The block may be longer than 1 along only one axis.
  static BlockScaleBuilder quantize(const Tensor& x, const Dims& block, const Tensor& y,
                                    const Tensor& scales) {
    return {OperationKind::quantize, x, scales, block, y};
  }
  /// y = x * its block's scale.
  static BlockScaleBuilder dequantize(const Tensor& x, const Tensor& scales, const Dims& block,
                                      const Tensor& y) {
    return {OperationKind::dequantize, x, scales, block, y};
  }

  [[nodiscard]] Operation build() const;

 private:
  BlockScaleBuilder(OperationKind kind, const Tensor& x, const Tensor& scales, const Dims& block,
                    const Tensor& y)
      : kind_(kind), x_(x), scales_(scales), block_(block), y_(y) {}

  OperationKind kind_;
  Tensor x_;
  Tensor scales_;
  Dims block_;
  Tensor y_;
};

}  // namespace cudnnkit::backend
