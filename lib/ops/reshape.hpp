#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// The same elements in logical order, under the sizes of the result.
struct Reshape final : OperatorOf<Reshape, Family::view> {
  static constexpr const char* stored_name = "reshape";

  void fields(FieldVisitor& /*field*/) override {}
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
