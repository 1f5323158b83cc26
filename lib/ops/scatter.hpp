#pragma once

#include <cudnnkit/graph.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

enum class ScatterMode {
  replace,  // The indices count up from the first. With rank 2, each sample has a row of them.
  add,
};
const std::vector<std::string>& names_of(ScatterMode);

// The reverse of a Gather, with the operands (base, slices, indices). `add` has no base, starts
// from zeros, and is lowered to an IndexSort and SortedSums. Once `replace` is lowered, the base is
// the result itself. With `pages`, a table of page numbers follows the indices.
struct Scatter final : OperatorOf<Scatter, Family::other> {
  static constexpr const char* stored_name = "scatter";
  ScatterMode mode = ScatterMode::replace;
  std::int64_t axis = 0;
  OutOfRange out_of_range = OutOfRange::error;
  Presence pages = Presence::absent;
  // A pass may give the slices as several operands, which lie side by side along this axis. If
  // their rank is one more than the base's, their last two axes stand for its last.
  std::int64_t parts_axis = 0;

  void fields(FieldVisitor& field) override {
    field("mode", mode)("axis", axis).added("out_of_range", out_of_range);
    field.added("pages", pages).added("parts_axis", parts_axis);
  }
  std::string title(const Node& /*node*/) const override {
    return mode == ScatterMode::add ? "gather_backward" : "write_slice";
  }
  std::size_t data_operands(std::size_t operands) const override {
    return operands - (pages == Presence::given ? 2 : 1);
  }
  bool keeps_type() const override { return mode == ScatterMode::replace; }
  bool keeps_axes() const override { return mode == ScatterMode::replace; }
  bool commutes_with_rounding(DataType /*type*/) const override {
    return mode == ScatterMode::replace;
  }
  void lower(Lowering& lowering) const override;
  bool stores_by_index() const override { return mode == ScatterMode::replace; }
  IndexedStore indexed_store(const Node& node) const override;
  std::string index_subject(const Node& node, const std::vector<std::string>& names) const override;
};

}  // namespace cudnnkit::detail
