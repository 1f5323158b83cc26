#pragma once

#include "glue/instructions.hpp"
#include "ops/attention.hpp"

namespace cudnnkit::detail {

// One launch of the library's own attention. It has the operands of `pass`; then perhaps a factor
// for the products of each head of k, as [B, Hk, 1, 1], which the gradients leave out; and then
// perhaps which keys are seen, as [B, Hk, Skv, 1] with any of the first two as 1. Only a lowering
// makes it.
struct AttentionKernel final : OperatorOf<AttentionKernel, Family::other> {
  static constexpr const char* stored_name = "attention_kernel";

  enum class Task {
    // Gives o, and perhaps the statistics. With splits, each has its own o in f32, stacked along
    // the batch, and its largest score and its total under that, as [splits * B, H, Sq, 2].
    forward,
    // Gives [B, H, Sq, 4]: the sum of d_o times o; a shift and an exponent that turn a score into
    // its weight, as exp(score - shift) * 2^exponent; and a 0. The others take that in place of o.
    row_terms,
    dq,
    dk,
    dv,
    dk_and_dv,
  };

  // Where a block holds its own rows.
  enum class Keeping { shared_memory, registers };

  AttentionPass pass;
  Task task = Task::forward;
  Instructions instructions = Instructions::scalar;  // Scalar ones are for a few queries.
  DataType type = f16;                               // Of q, k and v.
  // A block takes so many rows, and goes over the other side in runs. The rows are the keys for dk
  // and dv, and otherwise the queries of all the heads that share a key.
  std::int64_t rows_in_block = 1;
  std::int64_t run = 1;
  std::int64_t threads = 32;
  std::int64_t splits = 1;  // Run r of the keys belongs to split r % splits.
  Keeping keeping = Keeping::shared_memory;
  Presence score_factors = Presence::absent;
  Presence seen_keys = Presence::absent;

  bool keeps_keys() const { return task > Task::dq; }
  // Whether a block holds rows of v or d_o too.
  bool keeps_values() const {
    return task == Task::dq || task == Task::dk || task == Task::dk_and_dv;
  }
  // Whether a run's k and v pass through the same registers, one after the other. A warp with two
  // tiles of rows is short of them. The gradients need both tensors at once.
  bool stages_in_turn() const { return task == Task::forward && rows_in_block > threads / 2; }
  std::optional<std::size_t> score_factors_among(std::size_t operands) const;
  // For heads of these sizes.
  std::int64_t shared_bytes(std::int64_t head_size, std::int64_t value_size) const;
  std::int64_t blocks(const Node& node) const;
  double multiply_adds(const Node& node) const;

  void fields(FieldVisitor& field) override;
  std::string title(const Node& node) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
  std::string index_subject(const Node& node, const std::vector<std::string>& names) const override;
};

const std::vector<std::string>& names_of(AttentionKernel::Task);
const std::vector<std::string>& names_of(AttentionKernel::Keeping);

// Which kernels can run the attention that is being lowered, if any can.
std::optional<Instructions> instructions_for(const Lowering& lowering);

// The lanes that share a key in the scalar kernel: one for each 8 elements of the wider head.
std::int64_t team_size(std::int64_t head_size, std::int64_t value_size);

}  // namespace cudnnkit::detail
