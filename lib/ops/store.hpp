#pragma once

#include <cudnnkit/value.hpp>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Gives its last operand to the user. With operands (value), the result is an output. With operands
// (input, value) it is an update: the value overwrites the input, after every read of it.
struct Store final : OperatorOf<Store, Family::store> {
  static constexpr const char* stored_name = "store";

  void fields(FieldVisitor& /*field*/) override {}
  void lower(Lowering& lowering) const override;
};

class NodeDraft;

// Throws unless the input may be overwritten. The draft's operands are (input, value).
void check_update(NodeDraft& draft, const Value& input);

}  // namespace cudnnkit::detail
