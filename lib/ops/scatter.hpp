#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

enum class ScatterMode {
  replace,  // The indices all differ.
  add,
};
const std::vector<std::string>& names_of(ScatterMode);

// The reverse of a Gather, with the operands (base, slices, indices). In a graph, `add` has no base
// and starts from zeros. Once lowered, the base is the result itself.
struct Scatter final : OperatorOf<Scatter, Family::other> {
  static constexpr const char* stored_name = "scatter";

  ScatterMode mode = ScatterMode::replace;
  std::int64_t axis = 0;

  void fields(FieldVisitor& field) override { field("mode", mode)("axis", axis); }
  std::string title(const Node& /*node*/) const override {
    return mode == ScatterMode::add ? "gather_backward" : "write_slice";
  }
  std::size_t data_operands(std::size_t /*operands*/) const override { return 1; }
  bool keeps_type() const override { return mode == ScatterMode::replace; }
  void lower(Lowering& lowering) const override;
  bool has_glue() const override { return true; }
  GlueKernel to_glue(const Region& region, Sizes sizes) const override;
};

}  // namespace cudnnkit::detail
