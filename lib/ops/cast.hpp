#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Rounds its operand to a type.
struct Cast final : OperatorOf<Cast, Family::elementwise> {
  static constexpr const char* stored_name = "cast";

  DataType to = f32;

  Cast() = default;
  explicit Cast(DataType type) : to(type) {}

  void fields(FieldVisitor& field) override { field("to", to); }
  std::optional<DataType> result_type(std::size_t /*result*/) const override { return to; }
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
