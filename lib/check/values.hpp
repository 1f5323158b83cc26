#pragma once

#include <string>
#include <vector>

#include "check/random.hpp"
#include "core/numbers.hpp"

namespace cudnnkit::detail {

// What a check fills the inputs with. Usual numbers are uniform in [-1, 1], or in [-4, 4] for
// integers.
enum class Values {
  usual,
  large,       // Up to 100, with a few far larger in the first input. Integers fill their type.
  tiny,        // Where products underflow in f16.
  constant,    // One large number throughout the first input.
  negative,    // About -100 in the first input.
  non_finite,  // A few NaNs and infinities in the first input.
};
const std::vector<std::string>& names_of(Values);

// Only the first real input of a graph, which is its data, gets the odd numbers. An odd weight
// would hide all else.
enum class InputOrder { first, later };

Exact random_element(DataType type, Values values, InputOrder order, Random& random);

}  // namespace cudnnkit::detail
