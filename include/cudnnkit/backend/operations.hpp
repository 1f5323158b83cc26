#pragma once

#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

// Each builder takes its inputs and then its output, and checks their sizes in `build`. What
// the loaded cuDNN is too old for is built all the same: `compile` runs it, and `raw` and
// `first_plan` say which version it needs.
// Unless `compute_type` is set, arithmetic is in f32, or in f64 for f64 tensors, and a product of
// integers is summed in int32.
namespace cudnnkit::detail {
class Decomposition;
struct OperationState;
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// One node of an operation graph.
class CUDNNKIT_API Operation : public Object {
 public:
  /// Wraps a finalized operation descriptor of any type. What it computes is not known, so it has
  /// no fallback: it runs only where cuDNN has an engine.
  Operation(const Descriptor& descriptor, std::vector<Tensor> inputs, std::vector<Tensor> outputs)
      : Object(descriptor), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

  const std::vector<Tensor>& inputs() const { return inputs_; }
  const std::vector<Tensor>& outputs() const { return outputs_; }
  /// Its first output. A graph that reads this tensor gets this operation with it, so only the last
  /// of a chain has to be added.
  Tensor result() const;
  operator Tensor() const { return result(); }
  /// Empty for a descriptor type that has no builder.
  std::optional<OperationKind> kind() const;

 private:
  friend struct detail::Access;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::shared_ptr<const detail::OperationState> state_;
};

/// c [B, M, N] = a [B, M, K] by b [B, K, N]. A batch of 1 broadcasts. Transpose by strides.
class CUDNNKIT_API MatmulBuilder {
 public:
  MatmulBuilder(const Tensor& a, const Tensor& b, const Output& c = {}) : a_(a), b_(b), c_(c) {}

  /// The type of the sums.
  MatmulBuilder& compute_type(DataType type) & { return compute_type_ = type, *this; }
  MatmulBuilder compute_type(DataType type) && { return std::move(compute_type(type)); }
  /// These override M, N and K for each entry of the batch, with an int32 tensor in device memory
  /// of sizes [B, 1, ...]. What an engine leaves in c past M and N is not defined.
  MatmulBuilder& rows(const Tensor& counts) & { return rows_ = counts, *this; }
  MatmulBuilder rows(const Tensor& counts) && { return std::move(rows(counts)); }
  MatmulBuilder& columns(const Tensor& counts) & { return columns_ = counts, *this; }
  MatmulBuilder columns(const Tensor& counts) && { return std::move(columns(counts)); }
  MatmulBuilder& depth(const Tensor& counts) & { return depth_ = counts, *this; }
  MatmulBuilder depth(const Tensor& counts) && { return std::move(depth(counts)); }
  /// Lets b [B, Hb, K, N] have fewer heads than a [B, H, M, K]. Each serves H / Hb of a's in a row.
  MatmulBuilder& share_heads() & { return shares_heads_ = true, *this; }
  MatmulBuilder share_heads() && { return std::move(share_heads()); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor a_;
  Tensor b_;
  Output c_;
  std::optional<DataType> compute_type_;
  std::optional<Tensor> rows_;
  std::optional<Tensor> columns_;
  std::optional<Tensor> depth_;
  bool shares_heads_ = false;
};

/// A convolution or one of its gradients, with 1 to 3 spatial dimensions.
/// The filter must be packed or channels_last: cuDNN misreads any other layout.
class CUDNNKIT_API ConvBuilder {
 public:
  static ConvBuilder forward(const Tensor& x, const Tensor& w, const Output& y = {},
                             const Conv& conv = {});
  static ConvBuilder forward(const Tensor& x, const Tensor& w, const Conv& conv) {
    return forward(x, w, Output(), conv);
  }
  static ConvBuilder dgrad(const Tensor& dy, const Tensor& w, const Tensor& dx,
                           const Conv& conv = {});
  static ConvBuilder wgrad(const Tensor& x, const Tensor& dy, const Tensor& dw,
                           const Conv& conv = {});

  /// output = alpha * result + beta * output. Defaults 1 and 0. With another alpha and a beta of 0,
  /// the fast engines keep NaNs from the old output, so `first_plan` takes the slow catch-all.
  ConvBuilder& alpha(double value) & { return alpha_ = value, *this; }
  ConvBuilder alpha(double value) && { return std::move(alpha(value)); }
  ConvBuilder& beta(double value) & { return beta_ = value, *this; }
  ConvBuilder beta(double value) && { return std::move(beta(value)); }
  /// The type of the sums.
  ConvBuilder& compute_type(DataType type) & { return compute_type_ = type, *this; }
  ConvBuilder compute_type(DataType type) && { return std::move(compute_type(type)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  ConvBuilder(OperationKind kind, const Tensor& first, const Tensor& second, const Output& output,
              const Conv& conv)
      : kind_(kind), first_(first), second_(second), output_(output), conv_(conv) {}

  OperationKind kind_;
  Tensor first_;
  Tensor second_;
  Output output_;
  Conv conv_;
  double alpha_ = 1;
  double beta_ = 0;
  std::optional<DataType> compute_type_;
};

/// Any pointwise mode, with operands in the order that `PointwiseMode` gives. All have the rank
/// of y. The first has its sizes too; the others may have 1 in place of any size.
/// `index` along axis 0 is refused. cuDNN has no sound engine for `select`, `min`, `max`, `sin`,
/// `cos`, `tan` and the logical modes, nor for `index` or `pow` after a product:
/// `cudnnkit::compile` runs those.
class CUDNNKIT_API PointwiseBuilder {
 public:
  PointwiseBuilder(const Pointwise& op, std::vector<Tensor> operands, const Output& y = {})
      : op_(op), operands_(std::move(operands)), y_(y) {}

  PointwiseBuilder& compute_type(DataType type) & { return compute_type_ = type, *this; }
  PointwiseBuilder compute_type(DataType type) && { return std::move(compute_type(type)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  std::optional<DataType> compute_type_;
  Pointwise op_;
  std::vector<Tensor> operands_;
  Output y_;
};

/// Reduces x over each axis where y has size 1.
class CUDNNKIT_API ReduceBuilder {
 public:
  ReduceBuilder(ReduceMode mode, const Tensor& x, const Tensor& y) : mode_(mode), x_(x), y_(y) {}
  /// Over these axes, into a virtual tensor.
  ReduceBuilder(ReduceMode mode, const Tensor& x, const Dims& axes);

  ReduceBuilder& compute_type(DataType type) & { return compute_type_ = type, *this; }
  ReduceBuilder compute_type(DataType type) && { return std::move(compute_type(type)); }
  /// Asks cuDNN 9.11 or later for the same bits on every run.
  ReduceBuilder& deterministic() & { return determinism_ = Determinism::required, *this; }
  ReduceBuilder deterministic() && { return std::move(deterministic()); }
  /// Reduces x [B, H, ...] to y [B, Hy, ...] instead: each head of y comes from H / Hy in a row.
  ReduceBuilder& share_heads() & { return shares_heads_ = true, *this; }
  ReduceBuilder share_heads() && { return std::move(share_heads()); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  std::optional<DataType> compute_type_;
  Determinism determinism_ = Determinism::any;
  bool shares_heads_ = false;
  ReduceMode mode_;
  Tensor x_;
  Tensor y_;
};

/// Pooling, which cuDNN calls resampling. Its engines start at Volta. A max pooling gives the most
/// negative finite number in place of -inf.
class CUDNNKIT_API PoolBuilder {
 public:
  static PoolBuilder forward(const Tensor& x, const Tensor& y, const Pool& pool);
  /// Into a virtual tensor.
  static PoolBuilder forward(const Tensor& x, const Pool& pool);
  /// For average pooling.
  static PoolBuilder backward(const Tensor& dy, const Tensor& dx, const Pool& pool);
  /// For max pooling, which needs the forward input and result to find each maximum.
  static PoolBuilder backward(const Tensor& dy, const Tensor& x, const Tensor& y, const Tensor& dx,
                              const Pool& pool);

  PoolBuilder& compute_type(DataType type) & { return compute_type_ = type, *this; }
  PoolBuilder compute_type(DataType type) && { return std::move(compute_type(type)); }
  /// Where the first maximum is in each window, counted row by row: an int8 tensor with the sizes
  /// of y. The forward operation writes it, and with it the backward one needs no x and y.
  PoolBuilder& indices(const Tensor& tensor) & { return indices_ = tensor, *this; }
  PoolBuilder indices(const Tensor& tensor) && { return std::move(indices(tensor)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  PoolBuilder(OperationKind kind, std::vector<Tensor> tensors, const Pool& pool)
      : kind_(kind), tensors_(std::move(tensors)), pool_(pool) {}

  OperationKind kind_;
  std::vector<Tensor> tensors_;
  Pool pool_;
  std::optional<DataType> compute_type_;
  std::optional<Tensor> indices_;
};

}  // namespace cudnnkit::backend
