#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// The two halves of an f32 number that TF32 can hold, for Precision::tf32x3. They have the same
// sign, so the partial products of a term that overflows cannot add up to a NaN.
enum class Tf32Half {
  // x cut to 10 mantissa bits. One too small for that gives the least TF32 number and not 0, which
  // would turn an infinite factor into NaN.
  high,
  finite_high,  // The same, but 0 for an infinity or NaN.
  low,          // x - high, rounded to 10 mantissa bits; 0 for an infinity or NaN.
};
const std::vector<std::string>& names_of(Tf32Half);

// One half of its operand. No Graph method makes it; a rewrite does.
struct Tf32Part final : OperatorOf<Tf32Part, Family::elementwise> {
  static constexpr const char* stored_name = "tf32_part";

  Tf32Half half = Tf32Half::high;

  Tf32Part() = default;
  explicit Tf32Part(Tf32Half which) : half(which) {}

  void fields(FieldVisitor& field) override { field("half", half); }
  std::string title(const Node& /*node*/) const override { return "tf32 part"; }
  ElementFunction element_function() const override { return {"tf32_" + name_of(half), {}}; }
};

}  // namespace cudnnkit::detail
