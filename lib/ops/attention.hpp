#pragma once

#include <cudnnkit/graph.hpp>
#include <functional>

#include "ir/node.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// Forward: operands (q, k, v) and results (o, statistics). Backward: operands (q, k, v, o, d_o,
// statistics) and results (dq, dk, dv, [dbias]). The optional operands follow, in the order below.
// The bias and the mask have rank 4. A lowered node may lack its last result.
struct AttentionPass final : OperatorOf<AttentionPass, Family::attention> {
  static constexpr const char* stored_name = "attention";
  enum Operand : std::size_t { q, k, v, o, d_o, statistics };
  enum Gradient : std::size_t { dq, dk, dv, dbias };

  // Whether the lowering has made the operands safe for an engine, as far as the policy asks.
  enum class Operands { as_given, prepared };
  // From this magnitude on, an f32 statistic has lost too much of the denominator. The gradient
  // then works that out again.
  static constexpr double coarse_statistic = 64;

  // Where each optional operand is.
  struct Extras {
    std::optional<std::size_t> bias;
    std::optional<std::size_t> mask;
    std::optional<std::size_t> key_lengths;
    std::optional<std::size_t> query_lengths;
    std::optional<std::size_t> seed;
    std::optional<std::size_t> sinks;
    std::optional<std::size_t> slopes;
    std::optional<std::size_t> page_table;
    std::optional<std::size_t> query_offsets;
    std::optional<std::size_t> key_offsets;
  };

  OperationKind direction = OperationKind::attention;  // Or attention_backward.
  double scale = 1;
  Presence causal = Presence::absent;
  Corner corner = Corner::top_left;
  std::int64_t window = 0;     // 0 for none.
  std::int64_t lookahead = 0;  // How many keys past the diagonal a causal query sees.
  double soft_cap = 0;         // 0 for none.
  Presence bias = Presence::absent;
  Presence mask = Presence::absent;
  Presence key_lengths = Presence::absent;
  Presence query_lengths = Presence::absent;
  double dropout = 0;  // There is a seed unless it is 0.
  Presence sinks = Presence::absent;
  Presence slopes = Presence::absent;
  Presence page_table = Presence::absent;
  Presence query_offsets = Presence::absent;
  Presence key_offsets = Presence::absent;
  Determinism determinism = Determinism::any;
  Operands operands = Operands::as_given;

  bool is_forward() const { return direction == OperationKind::attention; }
  Extras extras() const;
  // Whether it has an option that is not offered to cuDNN. Its engines for pages and ragged batches
  // may read the keys past a length, which only a copy of them all could prevent.
  bool is_beyond_cudnn() const;
  // The samples and the keys of the scores, given the sizes of each operand. A page table or
  // offsets make them differ from those of k.
  using DimsOf = std::function<Dims(std::size_t operand)>;
  std::int64_t samples(const DimsOf& dims) const;
  std::int64_t keys(const DimsOf& dims) const;
  // Whether there may be a key that no query sees.
  bool may_hide_keys(std::int64_t queries, std::int64_t keys) const;

  void fields(FieldVisitor& field) override;
  std::string title(const Node& /*node*/) const override { return name_of(direction); }
  std::size_t data_operands(std::size_t /*operands*/) const override {
    return is_forward() ? o : statistics;
  }
  bool is_statistic(std::size_t result) const override {
    return result == (is_forward() ? std::size_t{1} : dbias);
  }
  void lower(Lowering& lowering) const override;
  std::optional<OperationKind> kind() const override { return direction; }
  Refusal unfit_for_cudnn(const Node& node) const override;
  std::vector<backend::Operation> to_cudnn_pattern(
      const std::vector<backend::Tensor>& inputs,
      const std::vector<backend::Tensor>& outputs) const override;
};

const std::vector<std::string>& names_of(AttentionPass::Operands);

inline AttentionPass::DimsOf dims_of(const Node& node) {
  return [&node](std::size_t operand) { return node.inputs[operand].dims; };
}

// The ways to lower it, for q and k that are not empty: as one node for cuDNN, as kernels of our
// own, and as matmuls and glue on blocks of queries.
void lower_fused_attention(Lowering& lowering);
void lower_attention_in_kernels(Lowering& lowering);
void lower_attention_in_blocks(Lowering& lowering);

}  // namespace cudnnkit::detail
