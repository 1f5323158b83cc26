#pragma once

#include <cstdint>
#include <cudnnkit/backend/operations.hpp>
#include <optional>
#include <utility>

namespace cudnnkit::backend {

/// The matmuls of a mixture of experts: y [1, T, N] from tokens [1, T, K] and weights [E, K, N].
/// The tokens are sorted by expert, and `starts`, int32 [E, 1, 1], holds the first of each.
/// Its engines need Hopper. Elsewhere it runs as `Graph::grouped_matmul` does.
class CUDNNKIT_API GroupedMatmulBuilder {
 public:
  GroupedMatmulBuilder(const Tensor& tokens, const Tensor& weights, const Tensor& starts,
                       const Output& y = {})
      : tokens_(tokens), weights_(weights), starts_(starts), y_(y) {}

  /// The tokens are not sorted: row i of y comes from token `order[i]`, an int32 [1, T, 1].
  GroupedMatmulBuilder& gather(const Tensor& order) & {
    return order_ = order, ranks_.reset(), *this;
  }
  GroupedMatmulBuilder gather(const Tensor& order) && { return std::move(gather(order)); }
  /// Result i goes to row `order[i] * top_k + ranks[i]` of y. Both are int32 [1, T, 1].
  GroupedMatmulBuilder& scatter(const Tensor& order, const Tensor& ranks, std::int64_t top_k) & {
    return order_ = order, ranks_ = ranks, top_k_ = top_k, *this;
  }
  GroupedMatmulBuilder scatter(const Tensor& order, const Tensor& ranks, std::int64_t top_k) && {
    return std::move(scatter(order, ranks, top_k));
  }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor tokens_;
  Tensor weights_;
  Tensor starts_;
  Output y_;
  std::optional<Tensor> order_;
  std::optional<Tensor> ranks_;
  std::int64_t top_k_ = 1;
};

/// The gradient dw [E, K, N] of a grouped matmul's weights, from sorted tokens and dy [1, T, N].
/// That of its tokens is a grouped matmul of dy by the transposed weights.
class CUDNNKIT_API GroupedMatmulBackwardBuilder {
 public:
  GroupedMatmulBackwardBuilder(const Tensor& dy, const Tensor& tokens, const Tensor& starts,
                               const Output& dw = {})
      : dy_(dy), tokens_(tokens), starts_(starts), dw_(dw) {}

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor dy_;
  Tensor tokens_;
  Tensor starts_;
  Output dw_;
};

}  // namespace cudnnkit::backend
