#pragma once

#include "ir/region.hpp"

namespace cudnnkit::detail {

// Elements begin, begin + step, ... along one axis, as many as the result has. A step of 0
// repeats one.
struct Slice final : OperatorOf<Slice, Family::view> {
  static constexpr const char* stored_name = "slice";

  std::int64_t axis = 0;
  std::int64_t begin = 0;
  std::int64_t step = 1;

  void fields(FieldVisitor& field) override { field("axis", axis)("begin", begin)("step", step); }
  bool keeps_axes() const override { return true; }
  void lower(Lowering& lowering) const override;
};

}  // namespace cudnnkit::detail
