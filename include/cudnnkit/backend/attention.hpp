#pragma once

#include <cstdint>
#include <cudnnkit/attention.hpp>
#include <cudnnkit/backend/operations.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace cudnnkit::detail {
class AttentionGraph;
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

// Attention is o = softmax(q k^T * scale) v, with q [B, H, Sq, D], k [B, Hk, Skv, D],
// v [B, Hv, Skv, Dv] and o [B, H, Sq, Dv]. Hk and Hv divide H, which gives grouped queries. The
// statistics are f32 [B, H, Sq, 1]: the logarithm of each softmax's denominator.
// cuDNN's engines need Ampere, f16 or bf16, and head sizes that are multiples of 8 with stride 1.

/// What the backward pass of attention reads and writes, besides the forward pass's tensors.
struct AttentionGradients {
  Tensor d_o;
  Tensor dq;
  Tensor dk;
  Tensor dv;
};

/// Assembles the graph of matmuls and pointwise operations that cuDNN runs as one fused kernel.
/// Give both passes the same options. Its constants and scratch tensors need no binding.
/// With no engine, `compile` runs it as `Graph::attention` does, unless it has dropout or pages.
class CUDNNKIT_API AttentionBuilder {
 public:
  static AttentionBuilder forward(const Tensor& q, const Tensor& k, const Tensor& v,
                                  const Tensor& o) {
    return {q, k, v, o};
  }
  static AttentionBuilder backward(const Tensor& q, const Tensor& k, const Tensor& v,
                                   const Tensor& o, const Tensor& statistics,
                                   const AttentionGradients& gradients);

  /// Has the forward pass write them. Default: they are not kept.
  AttentionBuilder& statistics(const Tensor& tensor) & { return statistics_ = tensor, *this; }
  AttentionBuilder statistics(const Tensor& tensor) && { return std::move(statistics(tensor)); }
  /// Default 1 / sqrt(D).
  AttentionBuilder& scale(double value) & { return scale_ = value, *this; }
  AttentionBuilder scale(double value) && { return std::move(scale(value)); }
  /// A query sees no key past the diagonal.
  AttentionBuilder& causal(Corner corner = Corner::top_left) & { return causal_ = corner, *this; }
  AttentionBuilder causal(Corner corner = Corner::top_left) && { return std::move(causal(corner)); }
  /// With `causal`: it sees only this many keys, the one on the diagonal among them.
  AttentionBuilder& window(std::int64_t keys) & { return window_ = keys, *this; }
  AttentionBuilder window(std::int64_t keys) && { return std::move(window(keys)); }
  /// With `causal`: it also sees this many keys past the diagonal.
  AttentionBuilder& lookahead(std::int64_t keys) & { return lookahead_ = keys, *this; }
  AttentionBuilder lookahead(std::int64_t keys) && { return std::move(lookahead(keys)); }
  /// Each scaled score s becomes limit * tanh(s / limit), before anything is added to it.
  AttentionBuilder& soft_cap(double limit) & { return soft_cap_ = limit, *this; }
  AttentionBuilder soft_cap(double limit) && { return std::move(soft_cap(limit)); }
  /// With `causal` and no lookahead: a score falls by its head's slope for each key between it and
  /// the diagonal. The slopes are f32 [1, H, 1, 1].
  AttentionBuilder& alibi(const Tensor& slopes) & { return slopes_ = slopes, *this; }
  AttentionBuilder alibi(const Tensor& slopes) && { return std::move(alibi(slopes)); }
  /// Added to the scaled scores. Its sizes are [B or 1, H or 1, Sq, Skv].
  AttentionBuilder& bias(const Tensor& tensor) & { return bias_ = tensor, *this; }
  AttentionBuilder bias(const Tensor& tensor) && { return std::move(bias(tensor)); }
  /// Has the backward pass write it.
  AttentionBuilder& bias_gradient(const Tensor& tensor) & { return bias_gradient_ = tensor, *this; }
  AttentionBuilder bias_gradient(const Tensor& tensor) && {
    return std::move(bias_gradient(tensor));
  }
  /// The true lengths of padded sequences: int32 [B, 1, 1, 1] in device memory. Results past a
  /// length are not defined.
  AttentionBuilder& lengths(const Tensor& queries, const Tensor& keys) & {
    return query_lengths_ = queries, key_lengths_ = keys, *this;
  }
  AttentionBuilder lengths(const Tensor& queries, const Tensor& keys) && {
    return std::move(lengths(queries, keys));
  }
  /// Drops each weight with this probability. The seed and the offset are int64 [1, 1, 1, 1].
  AttentionBuilder& dropout(double probability, const Tensor& seed, const Tensor& offset) & {
    return dropout_ = probability, seed_ = seed, offset_ = offset, *this;
  }
  AttentionBuilder dropout(double probability, const Tensor& seed, const Tensor& offset) && {
    return std::move(dropout(probability, seed, offset));
  }
  /// Stores which weights were kept, as f32 [B, H, Sq, Skv]. It is slow, and meant for tests.
  AttentionBuilder& dropout_mask(const Tensor& tensor) & { return dropout_mask_ = tensor, *this; }
  AttentionBuilder dropout_mask(const Tensor& tensor) && { return std::move(dropout_mask(tensor)); }
  /// k and v are then pools of pages, [pages, heads, page size, D], and the tables, int32
  /// [B, 1, pages of a sample, 1], say which are whose. Forward only, and it needs `lengths`.
  AttentionBuilder& paged(const Tensor& k_table, const Tensor& v_table) & {
    return k_table_ = k_table, v_table_ = v_table, *this;
  }
  AttentionBuilder paged(const Tensor& k_table, const Tensor& v_table) && {
    return std::move(paged(k_table, v_table));
  }
  /// Gives the backward pass the same bits on every run. It is some 10% slower, and needs
  /// 2 * B * H * Sq * Skv bytes of workspace.
  AttentionBuilder& deterministic() & { return determinism_ = Determinism::required, *this; }
  AttentionBuilder deterministic() && { return std::move(deterministic()); }

  /// The operations, for `OperationGraphBuilder::add`.
  [[nodiscard]] std::vector<Operation> build() const;

 private:
  friend class detail::AttentionGraph;
  friend class detail::Decomposition;
  friend struct detail::Access;
  // A Graph prepares the inputs so that the engines' weak spots are not met.
  enum class Inputs { as_given, prepared };

  AttentionBuilder(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& o)
      : q_(q), k_(k), v_(v), o_(o) {}

  Tensor q_;
  Tensor k_;
  Tensor v_;
  Tensor o_;
  std::optional<Tensor> statistics_;
  std::optional<Tensor> bias_;
  std::optional<Tensor> bias_gradient_;
  std::optional<Tensor> query_lengths_;
  std::optional<Tensor> key_lengths_;
  std::optional<Tensor> seed_;
  std::optional<Tensor> offset_;
  std::optional<Tensor> dropout_mask_;
  std::optional<Tensor> k_table_;
  std::optional<Tensor> v_table_;
  std::optional<AttentionGradients> gradients_;
  std::optional<double> scale_;
  std::optional<Corner> causal_;
  std::optional<std::int64_t> window_;
  std::int64_t lookahead_ = 0;
  std::optional<double> soft_cap_;
  std::optional<Tensor> slopes_;
  double dropout_ = 0;
  Determinism determinism_ = Determinism::any;
  Inputs inputs_ = Inputs::as_given;
};

/// Attention as the single operation of cuDNN 9.13, or 9.17 for the backward pass.
/// `AttentionBuilder` has more options, needs no such version, and is as fast.
class CUDNNKIT_API SdpaBuilder {
 public:
  static SdpaBuilder forward(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& o) {
    return SdpaBuilder(AttentionBuilder::forward(q, k, v, o));
  }
  static SdpaBuilder backward(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& o,
                              const Tensor& statistics, const AttentionGradients& gradients) {
    return SdpaBuilder(AttentionBuilder::backward(q, k, v, o, statistics, gradients));
  }

  /// Each is as in `AttentionBuilder`. The last two need cuDNN 9.15.
  SdpaBuilder& statistics(const Tensor& tensor) & { return attention_.statistics(tensor), *this; }
  SdpaBuilder statistics(const Tensor& tensor) && { return std::move(statistics(tensor)); }
  SdpaBuilder& scale(double value) & { return attention_.scale(value), *this; }
  SdpaBuilder scale(double value) && { return std::move(scale(value)); }
  SdpaBuilder& lengths(const Tensor& queries, const Tensor& keys) & {
    return attention_.lengths(queries, keys), *this;
  }
  SdpaBuilder lengths(const Tensor& queries, const Tensor& keys) && {
    return std::move(lengths(queries, keys));
  }
  SdpaBuilder& paged(const Tensor& k_table, const Tensor& v_table) & {
    return attention_.paged(k_table, v_table), *this;
  }
  SdpaBuilder paged(const Tensor& k_table, const Tensor& v_table) && {
    return std::move(paged(k_table, v_table));
  }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  explicit SdpaBuilder(AttentionBuilder attention) : attention_(std::move(attention)) {}

  AttentionBuilder attention_;
};

/// Gathers the pages of a key or value cache into the virtual y [B, heads, length, D], or its
/// transpose. It needs cuDNN 9.5, has an engine only inside attention, and has no fallback.
class CUDNNKIT_API PagedLoadBuilder {
 public:
  /// The first three are as in `AttentionBuilder::paged` and `lengths`.
  PagedLoadBuilder(const Tensor& pages, const Tensor& table, const Tensor& lengths, const Tensor& y)
      : pages_(pages), table_(table), lengths_(lengths), y_(y) {}

  [[nodiscard]] Operation build() const;

 private:
  Tensor pages_;
  Tensor table_;
  Tensor lengths_;
  Tensor y_;
};

/// The diagonals of a band matrix below and above the main one.
struct Band {
  std::int64_t lower = 0;
  std::int64_t upper = 0;
};

/// Between a full matrix and the compact form of its band, which differ in size along `axis`.
/// It needs cuDNN 9.10, which does not document the compact form, and has no fallback.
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
