#pragma once

#include <cstdint>
#include <cudnnkit/backend/attention_options.hpp>
#include <limits>
#include <optional>
#include <utility>

// The operations that go before attention, or make it up.
namespace cudnnkit::backend {

/// The softmax of x [B, H, rows, columns] along its last axis.
class CUDNNKIT_API SoftmaxBuilder {
 public:
  explicit SoftmaxBuilder(const Tensor& x, const Output& y = {}) : x_(x), y_(y) {}

  /// Each has it write one f32 for each row: the largest element, the sum of exp(x - largest), or
  /// the logarithm of the sum of exp(x).
  SoftmaxBuilder& maxima(const Tensor& tensor) & { return maxima_ = tensor, *this; }
  SoftmaxBuilder maxima(const Tensor& tensor) && { return std::move(maxima(tensor)); }
  SoftmaxBuilder& sums(const Tensor& tensor) & { return sums_ = tensor, *this; }
  SoftmaxBuilder sums(const Tensor& tensor) && { return std::move(sums(tensor)); }
  SoftmaxBuilder& statistics(const Tensor& tensor) & { return statistics_ = tensor, *this; }
  SoftmaxBuilder statistics(const Tensor& tensor) && { return std::move(statistics(tensor)); }
  /// Default e.
  SoftmaxBuilder& log_base(LogBase base) & { return log_base_ = base, *this; }
  SoftmaxBuilder log_base(LogBase base) && { return std::move(log_base(base)); }
  /// f32 [1, H, 1, 1]. Each counts as one more element of its head's rows, and has no result.
  SoftmaxBuilder& sinks(const Tensor& tensor) & { return sinks_ = tensor, *this; }
  SoftmaxBuilder sinks(const Tensor& tensor) && { return std::move(sinks(tensor)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor x_;
  Output y_;
  std::optional<Tensor> maxima_;
  std::optional<Tensor> sums_;
  std::optional<Tensor> statistics_;
  std::optional<Tensor> sinks_;
  LogBase log_base_ = LogBase::e;
};

/// Hides the scores x [B, H, Sq, Skv] on one side of a diagonal. A band takes two of these.
class CUDNNKIT_API BandMaskBuilder {
 public:
  /// A query keeps the keys up to `lookahead` past the diagonal.
  static BandMaskBuilder causal(const Tensor& x, std::int64_t lookahead = 0, const Output& y = {}) {
    return {Side::right, x, lookahead, y};
  }
  /// Of the keys up to the diagonal, a query keeps only the last `keys`.
  static BandMaskBuilder window(const Tensor& x, std::int64_t keys, const Output& y = {}) {
    return {Side::left, x, keys, y};
  }

  /// Default top_left.
  BandMaskBuilder& corner(Corner value) & { return corner_ = value, *this; }
  BandMaskBuilder corner(Corner value) && { return std::move(corner(value)); }
  /// The diagonal ends at each sample's own bottom right. Both are int32 [B, 1, 1, 1], or their
  /// running totals from 0, as [B + 1, 1, 1, 1].
  BandMaskBuilder& lengths(const Tensor& queries, const Tensor& keys) & {
    return query_lengths_ = queries, key_lengths_ = keys, corner_ = Corner::bottom_right, *this;
  }
  BandMaskBuilder lengths(const Tensor& queries, const Tensor& keys) && {
    return std::move(lengths(queries, keys));
  }
  /// What a hidden score becomes. Default: minus infinity.
  BandMaskBuilder& fill(double value) & { return fill_ = value, *this; }
  BandMaskBuilder fill(double value) && { return std::move(fill(value)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  enum class Side { left, right };
  BandMaskBuilder(Side side, const Tensor& x, std::int64_t keys, const Output& y)
      : side_(side), x_(x), keys_(keys), y_(y) {}

  Side side_;
  Tensor x_;
  std::int64_t keys_;
  Output y_;
  Corner corner_ = Corner::top_left;
  std::optional<Tensor> query_lengths_;
  std::optional<Tensor> key_lengths_;
  double fill_ = -std::numeric_limits<double>::infinity();
};

/// The rotary position embedding of x [B, H, S, D]. `angles` is f32 [S, 1, 1, R], in radians, and
/// its two halves must be equal. Of the last R elements of each head, element i turns with element
/// i + R / 2. Those before them stay as they are.
class CUDNNKIT_API RopeBuilder {
 public:
  static RopeBuilder forward(const Tensor& x, const Tensor& angles, const Output& y = {}) {
    return {OperationKind::rope, x, angles, y};
  }
  static RopeBuilder backward(const Tensor& dy, const Tensor& angles, const Output& dx = {}) {
    return {OperationKind::rope_backward, dy, angles, dx};
  }

  /// Multiplies the whole result. Default 1.
  RopeBuilder& scale(double value) & { return scale_ = value, *this; }
  RopeBuilder scale(double value) && { return std::move(scale(value)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  RopeBuilder(OperationKind kind, const Tensor& x, const Tensor& angles, const Output& y)
      : kind_(kind), x_(x), angles_(angles), y_(y) {}

  OperationKind kind_;
  Tensor x_;
  Tensor angles_;
  Output y_;
  double scale_ = 1;
};

/// The diagonals of a band matrix below and above the main one.
struct Band {
  std::int64_t lower = 0;
  std::int64_t upper = 0;
};

/// Between a full matrix and the compact form of its band, which differ in size along `axis`.
/// Its rows run along the axis before that. cuDNN does not document its compact form, so `compile`
/// always takes this one: each row holds its lower + upper + 1 diagonals, the lowest first.
class CUDNNKIT_API BandMatrixBuilder {
 public:
  static BandMatrixBuilder expand(const Tensor& x, const Tensor& y, Band band, std::int64_t axis) {
    return {OperationKind::expand_band, x, y, band, axis};
  }
  static BandMatrixBuilder contract(const Tensor& x, const Tensor& y, Band band,
                                    std::int64_t axis) {
    return {OperationKind::contract_band, x, y, band, axis};
  }

  /// What stands outside the band. Default 0.
  BandMatrixBuilder& fill(double value) & { return fill_ = value, *this; }
  BandMatrixBuilder fill(double value) && { return std::move(fill(value)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  BandMatrixBuilder(OperationKind kind, const Tensor& x, const Tensor& y, Band band,
                    std::int64_t axis)
      : kind_(kind), x_(x), y_(y), band_(band), axis_(axis) {}

  OperationKind kind_;
  Tensor x_;
  Tensor y_;
  Band band_;
  std::int64_t axis_;
  double fill_ = 0;
};

}  // namespace cudnnkit::backend
