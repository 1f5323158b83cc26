#pragma once

#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <optional>
#include <utility>
#include <vector>

// Each builder takes its inputs and then its output, and checks their sizes in `build`.
// Arithmetic is in f32, or in f64 for f64 tensors.
namespace cudnnkit::backend {

/// One node of an operation graph.
class CUDNNKIT_API Operation : public Object {
 public:
  /// Wraps a finalized operation descriptor of any type, for those that have no builder.
  Operation(const Descriptor& descriptor, std::vector<Tensor> inputs, std::vector<Tensor> outputs)
      : Object(descriptor), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  const std::vector<Tensor>& inputs() const { return inputs_; }
  const std::vector<Tensor>& outputs() const { return outputs_; }
  /// Empty for a descriptor type that has no builder.
  std::optional<OperationKind> kind() const;

 private:
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

/// c [B, M, N] = a [B, M, K] by b [B, K, N]. A batch of 1 broadcasts. Transpose by strides.
class CUDNNKIT_API MatmulBuilder {
 public:
  MatmulBuilder(const Tensor& a, const Tensor& b, const Tensor& c) : tensors_{a, b, c} {}

  [[nodiscard]] Operation build() const;

 private:
  std::vector<Tensor> tensors_;
};

/// A convolution or one of its gradients, with 1 to 3 spatial dimensions.
/// The filter must be packed or channels_last: cuDNN misreads any other layout.
class CUDNNKIT_API ConvBuilder {
 public:
  static ConvBuilder forward(const Tensor& x, const Tensor& w, const Tensor& y,
                             const Conv& conv = {});
  static ConvBuilder dgrad(const Tensor& dy, const Tensor& w, const Tensor& dx,
                           const Conv& conv = {});
  static ConvBuilder wgrad(const Tensor& x, const Tensor& dy, const Tensor& dw,
                           const Conv& conv = {});

  /// output = alpha * result + beta * output. Defaults 1 and 0. With another alpha and a beta of 0,
  /// the fast engines keep NaNs from the old output, so `first_plan` takes the slow catch-all.
  ConvBuilder& alpha(double value) { return alpha_ = value, *this; }
  ConvBuilder& beta(double value) { return beta_ = value, *this; }

  [[nodiscard]] Operation build() const;

 private:
  ConvBuilder(OperationKind kind, std::vector<Tensor> tensors, const Conv& conv)
      : kind_(kind), tensors_(std::move(tensors)), conv_(conv) {}

  OperationKind kind_;
  std::vector<Tensor> tensors_;
  Conv conv_;
  double alpha_ = 1;
  double beta_ = 0;
};

/// Any pointwise mode, with operands in the order that `PointwiseMode` gives. All have the rank
/// of y. The first has its sizes too; the others may have 1 in place of any size.
/// cuDNN rounds the condition of `select` to an integer, so give it 0 or 1. It has no engine for
/// the logical modes on these types, and counts `index` wrongly along axis 0, which is refused.
/// After a matmul or convolution `index` has no sound engine, and `pow` may give NaN for any
/// negative base. `min` and `max` pass over a NaN.
class CUDNNKIT_API PointwiseBuilder {
 public:
  PointwiseBuilder(const Pointwise& op, std::vector<Tensor> operands, const Tensor& y)
      : op_(op), operands_(std::move(operands)), y_(y) {}

  [[nodiscard]] Operation build() const;

 private:
  Pointwise op_;
  std::vector<Tensor> operands_;
  Tensor y_;
};

/// Reduces x over each axis where y has size 1.
class CUDNNKIT_API ReduceBuilder {
 public:
  ReduceBuilder(ReduceMode mode, const Tensor& x, const Tensor& y) : mode_(mode), x_(x), y_(y) {}

  [[nodiscard]] Operation build() const;

 private:
  ReduceMode mode_;
  Tensor x_;
  Tensor y_;
};

/// Pooling, which cuDNN calls resampling. Its engines start at Volta. A max pooling gives the most
/// negative finite number in place of -inf.
class CUDNNKIT_API PoolBuilder {
 public:
  static PoolBuilder forward(const Tensor& x, const Tensor& y, const Pool& pool);
  /// For average pooling.
  static PoolBuilder backward(const Tensor& dy, const Tensor& dx, const Pool& pool);
  /// For max pooling, which needs the forward input and result to find each maximum.
  static PoolBuilder backward(const Tensor& dy, const Tensor& x, const Tensor& y, const Tensor& dx,
                              const Pool& pool);

  [[nodiscard]] Operation build() const;

 private:
  PoolBuilder(OperationKind kind, std::vector<Tensor> tensors, const Pool& pool)
      : kind_(kind), tensors_(std::move(tensors)), pool_(pool) {}

  OperationKind kind_;
  std::vector<Tensor> tensors_;
  Pool pool_;
};

}  // namespace cudnnkit::backend
