#pragma once

#include "ops/dequantize.hpp"
#include "reference/operand.hpp"

namespace cudnnkit::detail {

// The number that the bits of a coded type stand for.
double number_of_code(DataType type, int bits);

// One element of what `op` gives. `first` is the position of the bytes among the operands. The
// noise is only what the operands bring.
Estimate dequantized(const Dequantize& op, const Operands& operands, std::size_t first,
                     const Dims& index);

}  // namespace cudnnkit::detail
