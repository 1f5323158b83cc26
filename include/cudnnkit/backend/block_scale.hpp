#pragma once

#include <cudnnkit/backend/operations.hpp>

namespace cudnnkit::backend {

/// Between wide numbers and narrow ones that share a scale in blocks, as in MXFP8 and NVFP4.
/// `block` gives the sizes of a block along the last axes, and `scales` has one element for each.
/// Its engines need Blackwell. Elsewhere it runs as `Graph::quantize` and `dequantize` do.
class CUDNNKIT_API BlockScaleBuilder {
 public:
  /// Writes y and the scales. The block may be longer than 1 along only one axis.
  static BlockScaleBuilder quantize(const Tensor& x, const Dims& block, const Tensor& y,
                                    const Tensor& scales) {
    return {OperationKind::quantize, x, scales, block, y};
  }
  /// y = x * its block's scale. For a matmul, give y the type of the other operand.
  static BlockScaleBuilder dequantize(const Tensor& x, const Tensor& scales, const Dims& block,
                                      const Output& y = {}) {
    return {OperationKind::dequantize, x, scales, block, y};
  }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  BlockScaleBuilder(OperationKind kind, const Tensor& x, const Tensor& scales, const Dims& block,
                    const Output& y)
      : kind_(kind), x_(x), scales_(scales), block_(block), y_(y) {}

  OperationKind kind_;
  Tensor x_;
  Tensor scales_;
  Dims block_;
  Output y_;
};

}  // namespace cudnnkit::backend
