#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

enum class SoftmaxMode { softmax, log_softmax, softmax_backward, log_softmax_backward };
const std::vector<std::string>& names_of(SoftmaxMode);

// Operands (x) forward, and (dy, y) backward. It runs as reductions and pointwise operations.
struct Softmax final : OperatorOf<Softmax, Family::other> {
  static constexpr const char* stored_name = "softmax";

  SoftmaxMode mode = SoftmaxMode::softmax;
  std::int64_t axis = 0;

  Softmax() = default;
  Softmax(SoftmaxMode which, std::int64_t along) : mode(which), axis(along) {}

  void fields(FieldVisitor& field) override { field("mode", mode)("axis", axis); }
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
