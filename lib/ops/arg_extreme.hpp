#pragma once

#include <cudnnkit/reduce.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// The position of the first largest or smallest element along an axis.
struct ArgExtreme final : OperatorOf<ArgExtreme, Family::other> {
  static constexpr const char* stored_name = "arg_extreme";

  ReduceMode mode = ReduceMode::max;  // Or min.
  std::int64_t axis = 0;

  void fields(FieldVisitor& field) override { field("mode", mode)("axis", axis); }
  std::optional<DataType> result_type(std::size_t /*result*/) const override {
    return DataType::int64;
  }
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
