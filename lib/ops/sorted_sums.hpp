#pragma once

#include "ir/lowering.hpp"
#include "ir/node.hpp"

namespace cudnnkit::detail {

// Adds up the slices whose keys, as IndexSort gives them, name the same place. Its operands are the
// slices, the keys, and for `places` perhaps the sums of the chunks. No Graph method makes it.
struct SortedSums final : OperatorOf<SortedSums, Family::other> {
  enum class Of {
    places,
    // Each whole run of `chunk` keys, or 0 if they name several places. With these sums, no thread
    // has to add more than a few chunks' worth of terms.
    chunks,
  };
  static constexpr const char* stored_name = "sorted_sums";
  Of of = Of::places;
  std::int64_t axis = 0;
  std::int64_t chunk = 1;

  void fields(FieldVisitor& field) override { field("of", of)("axis", axis)("chunk", chunk); }
  std::string title(const Node& /*node*/) const override {
    return of == Of::places ? "gather_backward" : "partial gather_backward";
  }
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};
const std::vector<std::string>& names_of(SortedSums::Of);

void emit_sorted_sums(Lowering& lowering, const TensorView& slices, const TensorView& keys,
                      std::int64_t axis, const TensorView& result);

}  // namespace cudnnkit::detail
