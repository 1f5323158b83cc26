#pragma once

#include <cstdint>
#include <cudnnkit/backend/attention_options.hpp>
#include <utility>
#include <vector>

namespace cudnnkit::backend {

/// Assembles the graph of matmuls and pointwise operations that cuDNN runs as one fused kernel. Its
/// constants and scratch tensors need no binding. With no engine, `compile` runs it as
/// `Graph::attention` does.
class CUDNNKIT_API AttentionBuilder : public AttentionOptions<AttentionBuilder> {
 public:
  static AttentionBuilder forward(const Tensor& q, const Tensor& k, const Tensor& v,
                                  const Tensor& o) {
    return AttentionBuilder({q, k, v, o});
  }
  static AttentionBuilder backward(const Tensor& q, const Tensor& k, const Tensor& v,
                                   const Tensor& o, const Tensor& statistics,
                                   const AttentionGradients& gradients) {
    return AttentionBuilder({q, k, v, o, statistics, gradients});
  }

  /// Gives the backward pass the same bits on every run. It is some 10% slower, and needs
  /// 2 * B * H * Sq * Skv bytes of workspace.
  AttentionBuilder& deterministic() & {
    return settings_.determinism = Determinism::required, *this;
  }
  AttentionBuilder deterministic() && { return std::move(deterministic()); }

  /// The operations, for `OperationGraphBuilder::add`.
  [[nodiscard]] std::vector<Operation> build() const;

 private:
  explicit AttentionBuilder(detail::AttentionSettings settings)
      : AttentionOptions(std::move(settings)) {}
};

/// Attention as one operation of cuDNN. Its engines need newer versions than those of
/// `AttentionBuilder`, and it has more options.
class CUDNNKIT_API SdpaBuilder : public AttentionOptions<SdpaBuilder> {
 public:
  static SdpaBuilder forward(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& o) {
    return SdpaBuilder({q, k, v, o});
  }
  static SdpaBuilder backward(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& o,
                              const Tensor& statistics, const AttentionGradients& gradients) {
    return SdpaBuilder({q, k, v, o, statistics, gradients});
  }

  /// In place of `lengths`: their running totals from 0, as int32 [B + 1, 1, 1, 1].
  SdpaBuilder& cumulative_lengths(const Tensor& queries, const Tensor& keys) & {
    return lengths(queries, keys),
           settings_.lengths = detail::AttentionSettings::Lengths::cumulative, *this;
  }
  SdpaBuilder cumulative_lengths(const Tensor& queries, const Tensor& keys) && {
    return std::move(cumulative_lengths(queries, keys));
  }
  /// f32 [1, H, 1, 1]. Each joins its head's softmaxes as a key whose value is 0.
  SdpaBuilder& sinks(const Tensor& tensor) & { return settings_.sinks = tensor, *this; }
  SdpaBuilder sinks(const Tensor& tensor) && { return std::move(sinks(tensor)); }
  /// Has the backward pass write it.
  SdpaBuilder& sinks_gradient(const Tensor& tensor) & {
    return settings_.sinks_gradient = tensor, *this;
  }
  SdpaBuilder sinks_gradient(const Tensor& tensor) && { return std::move(sinks_gradient(tensor)); }
  /// The most queries and keys that all ragged samples have together. It lets the backward engine
  /// ask for less workspace.
  SdpaBuilder& most_in_total(std::int64_t queries, std::int64_t keys) & {
    return settings_.most_in_total = {queries, keys}, *this;
  }
  SdpaBuilder most_in_total(std::int64_t queries, std::int64_t keys) && {
    return std::move(most_in_total(queries, keys));
  }

  // The rest are for the forward pass.

  /// An int8 for each block of 128 queries by 128 keys, as [B, H, ..., ...]. A 0 hides its block.
  SdpaBuilder& block_mask(const Tensor& tensor) & { return settings_.block_mask = tensor, *this; }
  SdpaBuilder block_mask(const Tensor& tensor) && { return std::move(block_mask(tensor)); }
  /// A backward pass takes only natural logarithms, which are the default.
  SdpaBuilder& log_base(LogBase base) & { return settings_.log_base = base, *this; }
  SdpaBuilder log_base(LogBase base) && { return std::move(log_base(base)); }
  /// The type of the sums, for the engines. A fallback sums in f32.
  SdpaBuilder& compute_type(DataType type) & { return settings_.compute_type = type, *this; }
  SdpaBuilder compute_type(DataType type) && { return std::move(compute_type(type)); }
  /// Has Blackwell's engine round the products in its softmax before it adds to them.
  SdpaBuilder& unfused_multiply_adds() & {
    return settings_.multiply_adds = detail::AttentionSettings::MultiplyAdds::unfused, *this;
  }
  SdpaBuilder unfused_multiply_adds() && { return std::move(unfused_multiply_adds()); }

  // With any of these, a fallback holds all the scores in the workspace.

  /// It is applied before the other options are.
  SdpaBuilder& modify_scores(const ScoreModifier& modifier) & {
    return settings_.modifier = modifier, *this;
  }
  SdpaBuilder modify_scores(const ScoreModifier& modifier) && {
    return std::move(modify_scores(modifier));
  }
  /// Has it write the largest score of each query, or the sum of exp(score - largest), with the
  /// type and the sizes of the statistics.
  SdpaBuilder& maxima(const Tensor& tensor) & { return settings_.maxima = tensor, *this; }
  SdpaBuilder maxima(const Tensor& tensor) && { return std::move(maxima(tensor)); }
  SdpaBuilder& sums(const Tensor& tensor) & { return settings_.sums = tensor, *this; }
  SdpaBuilder sums(const Tensor& tensor) && { return std::move(sums(tensor)); }
  /// For q, k and v in FP8. A fallback does not round the weights to FP8.
  SdpaBuilder& scaling(const Fp8Scaling& tensors) & { return settings_.fp8 = tensors, *this; }
  SdpaBuilder scaling(const Fp8Scaling& tensors) && { return std::move(scaling(tensors)); }

  [[nodiscard]] Operation build() const;

 private:
  explicit SdpaBuilder(detail::AttentionSettings settings)
      : AttentionOptions(std::move(settings)) {}
};

/// Gathers the pages of a key or value cache into the virtual y [B, heads, length, D], or its
/// transpose. It has an engine only inside attention. A fallback gives zeros past each length.
class CUDNNKIT_API PagedLoadBuilder {
 public:
  /// The first three are as in `AttentionOptions::paged` and `lengths`.
  PagedLoadBuilder(const Tensor& pages, const Tensor& table, const Tensor& lengths,
                   const Output& y = {})
      : pages_(pages), table_(table), lengths_(lengths), y_(y) {}

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor pages_;
  Tensor table_;
  Tensor lengths_;
  Output y_;
};

}  // namespace cudnnkit::backend
