#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Gives its last operand to the user. With operands (value), the result is an output. With operands
// (input, value) it is an update: the value overwrites the input, after every read of it.
struct Store final : OperatorOf<Store, Family::store> {
  static constexpr const char* stored_name = "store";

  void fields(FieldVisitor& /*field*/) override {}
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
