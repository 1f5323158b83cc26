#pragma once

#include "ir/lowering.hpp"
#include "ops/indices.hpp"

namespace cudnnkit::detail {

// One pass of a merge sort of indices into an axis of `size`. No Graph method makes it.
//
// What is sorted are int64 keys: the place that an index names, or `size` if it names none, shifted
// left by `position_bits`, plus the position of the index. The operand is a vector of keys that is
// sorted within each run of `run`, or the indices themselves if `run` is 1. The result is sorted
// within each run of `merged_run()`.
struct IndexSort final : OperatorOf<IndexSort, Family::other> {
  static constexpr const char* stored_name = "index_sort";
  std::int64_t size = 0;
  OutOfRange out_of_range = OutOfRange::error;
  std::int64_t run = 1;

  std::int64_t merged_run() const { return run == 1 ? 256 : 16 * run; }

  void fields(FieldVisitor& field) override {
    field("size", size)("out_of_range", out_of_range)("run", run);
  }
  std::string title(const Node& /*node*/) const override { return "sort indices"; }
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
  std::string index_subject(const Node& node, const std::vector<std::string>& names) const override;
};

inline int position_bits(std::int64_t count) {
  int bits = 0;
  while (std::int64_t{1} << bits < count) ++bits;
  return bits;
}

inline bool fits_keys(std::int64_t size, std::int64_t count) {
  return size < std::int64_t{1} << (62 - position_bits(count));
}

// Emits every pass for a vector of indices, and returns the keys.
TensorView sorted_keys(Lowering& lowering, const TensorView& indices, const IndexRange& range);

}  // namespace cudnnkit::detail
