#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Axis i of the result is axis order[i] of the operand.
struct Transpose final : OperatorOf<Transpose, Family::view> {
  static constexpr const char* stored_name = "transpose";

  Dims order;

  Transpose() = default;
  explicit Transpose(const Dims& axes) : order(axes) {}

  void fields(FieldVisitor& field) override { field("order", order); }
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
