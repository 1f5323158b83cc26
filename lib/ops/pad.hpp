#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Its operand, starting at `before` along each axis, in a result that is otherwise `value`.
struct Pad final : OperatorOf<Pad, Family::other> {
  static constexpr const char* stored_name = "pad";

  Dims before;
  double value = 0;

  void fields(FieldVisitor& field) override { field("before", before)("value", value); }
  bool commutes_with_rounding(DataType /*type*/) const override { return true; }
  bool keeps_layout() const override { return true; }
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
