#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "ops/all.hpp"
#include "reference/operand.hpp"

namespace cudnnkit::detail {

// What an operator is applied to. The operands must outlive every definition made from this.
struct Application {
  Operands operands;
  Dims dims;  // Of the result.
  // The relative error that the operation itself may add.
  double tolerance = 0;
  std::size_t result = 0;  // Which of the operator's results is wanted.
};

// One result of an operator, straight from its mathematical definition. It shares no code with the
// routes, and borrows the operator.
struct Definition {
  std::function<Estimate(const Dims& index)> element;
  // About how many operand elements one result element reads.
  double terms = 1;
  // For an operator whose results along one axis share their work. It then has no `element`, and
  // `line` gives all of those on the line through an index.
  std::optional<std::size_t> line_axis{};
  std::function<std::vector<Estimate>(const Dims& index)> line{};
};

// An even share of some work for each result.
template <class Count>
double per_result(const Application& application, Count total) {
  return static_cast<double>(total) /
         std::max(static_cast<double>(element_count(application.dims)), 1.0);
}

// What a cast makes of a value.
Estimate converted(DataType to, const Estimate& given);

Definition definition_of(const Operator& op, const Application& application);

// Each is in ops/NAME.cpp, so an operator with no reference does not link.
#define CK_DECLARE(Class) Definition define(const Class& op, const Application& application);
CK_OPERATORS(CK_DECLARE)
#undef CK_DECLARE

}  // namespace cudnnkit::detail
