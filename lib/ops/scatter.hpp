#pragma once

#include <cudnnkit/graph.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

enum class ScatterMode {
  replace,  // The indices count up from the first.
  add,
};
const std::vector<std::string>& names_of(ScatterMode);

// The reverse of a Gather, with the operands (base, slices, indices). `add` has no base, starts
// from zeros, and is lowered to an IndexSort and SortedSums. Once `replace` is lowered, the base is
// the result itself.
struct Scatter final : OperatorOf<Scatter, Family::other> {
  static constexpr const char* stored_name = "scatter";
  ScatterMode mode = ScatterMode::replace;
  std::int64_t axis = 0;
  OutOfRange out_of_range = OutOfRange::error;

  void fields(FieldVisitor& field) override {
    field("mode", mode)("axis", axis).added("out_of_range", out_of_range);
  }
  std::string title(const Node& /*node*/) const override {
    return mode == ScatterMode::add ? "gather_backward" : "write_slice";
  }
  std::size_t data_operands(std::size_t operands) const override { return operands - 1; }
  bool keeps_type() const override { return mode == ScatterMode::replace; }
  bool keeps_axes() const override { return mode == ScatterMode::replace; }
  bool commutes_with_rounding(DataType /*type*/) const override {
    return mode == ScatterMode::replace;
  }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return mode == ScatterMode::replace; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
  std::string index_subject(const Node& node, const std::vector<std::string>& names) const override;
};

}  // namespace cudnnkit::detail
