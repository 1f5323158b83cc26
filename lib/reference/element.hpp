#pragma once

#include "graph/computation.hpp"
#include "reference/operand.hpp"

namespace cudnnkit::detail {

// One operation applied to its operands, straight from its definition.
struct Application {
  const Computation& what;
  Operands operands;
  Dims dims;  // Of the result.
  // The relative error that the operation itself may add.
  double tolerance = 0;
};

Estimate element_of(const Application& application, const Dims& index);
// About how many operand elements one result element reads.
double terms_per_element(const Application& application);

// The parts of `element_of` that have files of their own.
Estimate conv_element(const Application& application, const Dims& index);
Estimate pool_element(const Application& application, const Dims& index);
Estimate pool_backward_element(const Application& application, const Dims& index);

}  // namespace cudnnkit::detail
