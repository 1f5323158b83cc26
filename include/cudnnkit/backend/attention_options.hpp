#pragma once

#include <cstdint>
#include <cudnnkit/attention.hpp>
#include <cudnnkit/backend/operations.hpp>
#include <functional>
#include <optional>
#include <utility>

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

/// For attention in FP8. Each is f32 [1, 1, 1, 1].
struct Fp8Scaling {
  Tensor descale_q;  ///< What the elements of q are multiplied by, and so for k and v.
  Tensor descale_k;
  Tensor descale_v;
  Tensor scale_weights;  ///< What the weights are multiplied by before they are rounded to FP8.
  Tensor descale_weights;
  Tensor scale_o;
  Tensor largest_o;  ///< Is written: the largest magnitude in o, before `scale_o`.
  std::optional<Tensor> largest_weight{};
};

/// The base of the logarithm in a softmax's statistics.
enum class LogBase { e, two };

/// From the scaled scores, [B, H, Sq, Skv], to the `result` of pointwise operations on them.
using ScoreModifier = std::function<Tensor(const Tensor& scores)>;

}  // namespace cudnnkit::backend

namespace cudnnkit::detail {

// What either builder of attention has been told.
struct AttentionSettings {
  using Tensor = backend::Tensor;
  enum class Lengths { each, cumulative };
  // A Graph prepares the inputs so that the engines' weak spots are not met.
  enum class Inputs { as_given, prepared };
  enum class MultiplyAdds { fused, unfused };
  struct Totals {
    std::int64_t queries;
    std::int64_t keys;
  };

  Tensor q;
  Tensor k;
  Tensor v;
  Tensor o;
  std::optional<Tensor> statistics{};
  std::optional<backend::AttentionGradients> gradients{};
  std::optional<Tensor> bias{};
  std::optional<Tensor> bias_gradient{};
  std::optional<Tensor> query_lengths{};
  std::optional<Tensor> key_lengths{};
  std::optional<Tensor> seed{};
  std::optional<Tensor> offset{};
  std::optional<Tensor> dropout_mask{};
  std::optional<Tensor> k_table{};
  std::optional<Tensor> v_table{};
  std::optional<Tensor> slopes{};
  std::optional<double> scale{};
  std::optional<Corner> causal{};
  std::optional<std::int64_t> window{};
  std::int64_t lookahead = 0;
  std::optional<double> soft_cap{};
  double dropout = 0;
  Determinism determinism = Determinism::any;
  Inputs inputs = Inputs::as_given;

  // Only the SDPA operation has these.
  Lengths lengths = Lengths::each;
  std::optional<Tensor> sinks{};
  std::optional<Tensor> sinks_gradient{};
  std::optional<Tensor> block_mask{};
  std::optional<Tensor> maxima{};
  std::optional<Tensor> sums{};
  backend::LogBase log_base = backend::LogBase::e;
  std::optional<backend::Fp8Scaling> fp8{};
  backend::ScoreModifier modifier{};
  std::optional<Totals> most_in_total{};
  std::optional<DataType> compute_type{};
  MultiplyAdds multiply_adds = MultiplyAdds::fused;
};

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// The options that `AttentionBuilder` and `SdpaBuilder` share. Give both passes the same.
template <class Builder>
class AttentionOptions {
 public:
  /// Has the forward pass write them. Default: they are not kept.
  Builder& statistics(const Tensor& tensor) & { return settings_.statistics = tensor, self(); }
  Builder statistics(const Tensor& tensor) && { return std::move(statistics(tensor)); }
  /// Default 1 / sqrt(D).
  Builder& scale(double value) & { return settings_.scale = value, self(); }
  Builder scale(double value) && { return std::move(scale(value)); }
  /// A query sees no key past the diagonal.
  Builder& causal(Corner corner = Corner::top_left) & { return settings_.causal = corner, self(); }
  Builder causal(Corner corner = Corner::top_left) && { return std::move(causal(corner)); }
  /// With `causal`: it sees only this many keys, the one on the diagonal among them.
  Builder& window(std::int64_t keys) & { return settings_.window = keys, self(); }
  Builder window(std::int64_t keys) && { return std::move(window(keys)); }
  /// With `causal`: it also sees this many keys past the diagonal.
  Builder& lookahead(std::int64_t keys) & { return settings_.lookahead = keys, self(); }
  Builder lookahead(std::int64_t keys) && { return std::move(lookahead(keys)); }
  /// Each scaled score s becomes limit * tanh(s / limit), before anything is added to it.
  Builder& soft_cap(double limit) & { return settings_.soft_cap = limit, self(); }
  Builder soft_cap(double limit) && { return std::move(soft_cap(limit)); }
  /// With `causal` and no lookahead: a score falls by its head's slope for each key between it and
  /// the diagonal. The slopes are f32 [1, H, 1, 1].
  Builder& alibi(const Tensor& slopes) & { return settings_.slopes = slopes, self(); }
  Builder alibi(const Tensor& slopes) && { return std::move(alibi(slopes)); }
  /// Added to the scaled scores. Its sizes are [B or 1, H or 1, Sq, Skv].
  Builder& bias(const Tensor& tensor) & { return settings_.bias = tensor, self(); }
  Builder bias(const Tensor& tensor) && { return std::move(bias(tensor)); }
  /// Has the backward pass write it.
  Builder& bias_gradient(const Tensor& tensor) & {
    return settings_.bias_gradient = tensor, self();
  }
  Builder bias_gradient(const Tensor& tensor) && { return std::move(bias_gradient(tensor)); }
  /// The true lengths of padded sequences: int32 [B, 1, 1, 1] in device memory. Results past a
  /// length are not defined.
  Builder& lengths(const Tensor& queries, const Tensor& keys) & {
    return settings_.query_lengths = queries, settings_.key_lengths = keys,
           settings_.lengths = detail::AttentionSettings::Lengths::each, self();
  }
  Builder lengths(const Tensor& queries, const Tensor& keys) && {
    return std::move(lengths(queries, keys));
  }
  /// Drops each weight with this probability. The seed and the offset are int64 [1, 1, 1, 1].
  /// `compile` and `first_plan` draw different masks, so give both passes to the same one.
  Builder& dropout(double probability, const Tensor& seed, const Tensor& offset) & {
    return settings_.dropout = probability, settings_.seed = seed, settings_.offset = offset,
           self();
  }
  Builder dropout(double probability, const Tensor& seed, const Tensor& offset) && {
    return std::move(dropout(probability, seed, offset));
  }
  /// Stores which weights were kept, as f32 [B, H, Sq, Skv]. It is slow, and meant for tests.
  Builder& dropout_mask(const Tensor& tensor) & { return settings_.dropout_mask = tensor, self(); }
  Builder dropout_mask(const Tensor& tensor) && { return std::move(dropout_mask(tensor)); }
  /// k and v are then pools of pages, [pages, heads, page size, D], and the tables, int32
  /// [B, 1, pages of a sample, 1], say which are whose. Forward only, and it needs `lengths`.
  Builder& paged(const Tensor& k_table, const Tensor& v_table) & {
    return settings_.k_table = k_table, settings_.v_table = v_table, self();
  }
  Builder paged(const Tensor& k_table, const Tensor& v_table) && {
    return std::move(paged(k_table, v_table));
  }

 private:
  friend Builder;
  friend struct detail::Access;
  explicit AttentionOptions(detail::AttentionSettings settings) : settings_(std::move(settings)) {}
  Builder& self() { return static_cast<Builder&>(*this); }

  detail::AttentionSettings settings_;
};

}  // namespace cudnnkit::backend
