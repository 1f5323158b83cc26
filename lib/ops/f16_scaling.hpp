#pragma once

#include <cudnnkit/policy.hpp>

#include "ir/node.hpp"

namespace cudnnkit::detail {

// How bf16 and f32 numbers reach f16 tensor cores. The numbers that share an exponent e are divided
// by 2^e, which brings the largest just under 2^15, and the product is multiplied back.
enum class Scaling {
  exponent,  // Of x alone. The shared one is the largest, and an infinity or NaN has no say in it.
  // x / 2^e in f16. One too small for that gives the least f16 number and not 0, which would turn
  // an infinite factor into NaN.
  high,
  finite_high,  // The same, but 0 for an infinity or NaN.
  low,          // What `finite_high` leaves of x / 2^e.
  restored,     // x * 2^e.
};
const std::vector<std::string>& names_of(Scaling);

// One of those, of the operands x and, but for `exponent`, e. No Graph method makes it.
struct F16Scaling final : OperatorOf<F16Scaling, Family::elementwise> {
  static constexpr const char* stored_name = "f16_scaling";

  Scaling scaling = Scaling::exponent;

  F16Scaling() = default;
  explicit F16Scaling(Scaling which) : scaling(which) {}

  void fields(FieldVisitor& field) override { field("scaling", scaling); }
  std::string title(const Node& node) const override;
  ElementFunction element_function() const override { return {"f16_" + name_of(scaling), {}, 4}; }
};

// The operands broadcast to the result.
Node scaling_node(Scaling scaling, TensorViews inputs, const TensorView& result);

// Whether the card has tensor cores for f16 alone, and the policy lets this type run on them.
bool may_scale_to_f16(DataType type, const Policy& policy, ComputeCapability card);

}  // namespace cudnnkit::detail
