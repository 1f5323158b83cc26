#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Its operands one after another along an axis. It runs as copies, or as nothing.
struct Concat final : OperatorOf<Concat, Family::other> {
  static constexpr const char* stored_name = "concat";
  std::int64_t axis = 0;

  void fields(FieldVisitor& field) override { field("axis", axis); }
  bool commutes_with_rounding(DataType /*type*/) const override { return true; }
  void lower(Lowering& lowering) const override;
  bool keeps_layout() const override { return true; }

  // The part of `result` that operand `i` of the node fills.
  TensorView part_of(const TensorView& result, const Node& node, std::size_t i) const;
};

}  // namespace cudnnkit::detail
