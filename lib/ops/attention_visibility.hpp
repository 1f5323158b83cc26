#pragma once

#include "ops/attention.hpp"
#include "ops/attention_schedule.hpp"
#include "ops/parts.hpp"

// Which keys each query of an attention sees.
//
// Views here have the axes (sample, head of k, position, head of q within that, last). The heads
// that share a key then lie side by side, and count as more rows of one matrix.
namespace cudnnkit::detail {

inline constexpr std::size_t position_axis = 2;
inline constexpr std::size_t last_axis = 4;

// From the axes (sample, head, position, last), where k has this many heads.
TensorView by_heads(const TensorView& view, std::int64_t key_heads);
// A span of an axis, unless the view only repeats along that.
TensorView part(const TensorView& view, std::size_t axis, const Span& span);

// Emits conditions for the attention that is being lowered.
class Visibility {
 public:
  Visibility(Lowering& lowering, const Node& node, Parts& parts);

  // For scores of these sizes, whether the lengths and the diagonal let each query see each key. A
  // row stands for all the queries of the block if it is the only one, and is true if any of them
  // does.
  // What does not depend on the key is computed with the sizes `rows`.
  TensorView by_position(const AttentionBlock& block, const Dims& dims, const Dims& rows);
  // The key on each query's diagonal, counted from the block's first.
  TensorView diagonal(const AttentionBlock& block, const Dims& rows);

  // As [B, pages]: whether by position some query of the sample sees a key of that page.
  TensorView needed_pages(std::int64_t pages, std::int64_t page_size);

  // Rounded and clamped, as int32 vectors.
  const std::optional<TensorView>& key_lengths() const { return key_lengths_; }
  const std::optional<TensorView>& query_lengths() const { return query_lengths_; }
  bool has_lengths() const { return key_lengths_ || query_lengths_ || is_ragged(); }

  // Each is a condition that broadcasts to `by_heads` of an operand, and is false where that is to
  // be cleared, so that a NaN there is not multiplied by 0. It is empty if there is no need.
  std::optional<TensorView> seen_keys();
  std::optional<TensorView> real_queries();

 private:
  // Where a sample's queries and keys start and end, and what to add to a query for its diagonal.
  struct Bounds {
    TensorView query_begin, query_end, key_begin, key_end, shift;
  };
  bool is_ragged() const { return op_.query_offsets == Presence::given; }
  // Of these samples, with the sizes `dims`.
  Bounds sample_bounds(const Span& samples, const Dims& dims);
  // Of the sample that each of the block's queries is in. A query that is in none sees nothing.
  Bounds bounds(const AttentionBlock& block, const Dims& rows);
  void find_samples_of_queries();

  std::optional<TensorView> lengths(const std::optional<std::size_t>& operand, std::int64_t most);
  TensorView number(std::int64_t value) const { return parts_.number(static_cast<double>(value)); }

  Lowering& lowering_;
  Parts& parts_;
  const Node& node_;
  const AttentionPass& op_;
  std::int64_t queries_;
  std::int64_t keys_;
  std::optional<TensorView> key_lengths_;
  std::optional<TensorView> query_lengths_;
  std::optional<Bounds> by_query_;  // For a ragged batch.
};

// The attention that is being lowered, with any pages gathered.
Node without_pages(Lowering& lowering, Parts& parts);

}  // namespace cudnnkit::detail
