#pragma once

#include "ops/attention_visibility.hpp"

namespace cudnnkit::detail {

// Brings a bf16 or f32 attention to f16 tensor cores, as ops/f16_scaling.hpp describes. Each of q,
// k, v and d_o has one exponent for each sample and head of k.
class AttentionScaling {
 public:
  // Gives the node f16 operands and another scale, and appends the factors of its scores.
  AttentionScaling(Lowering& lowering, Parts& parts, Node& node, Visibility& visibility,
                   const std::optional<TensorView>& seen_keys);

  // From what the kernels have written for result `i`.
  void restore(std::size_t i, const TensorView& sums, const TensorView& result);

 private:
  // What `counts` rules out may hold anything, and has no say.
  TensorView exponents_of(const TensorView& operand, const std::optional<TensorView>& counts);
  TensorView scaled(const TensorView& operand, const TensorView& exponents);

  Lowering& lowering_;
  Parts& parts_;
  std::int64_t key_heads_;
  TensorView lost_scale_;  // The true scale over the one that the kernels are given.
  TensorViews exponents_;  // Of each result.
};

}  // namespace cudnnkit::detail
