#include <cmath>

#include "core/numbers.hpp"
#include "reference/definition.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {

Estimate converted(DataType to, const Estimate& given) {
  if (given.noise == 0) return exactly(rounded_exactly(to, given.exact()));
  const double value = rounded(to, given.value);

  // An operand that is slightly off may round to a neighbour, a whole step away.
  const double reach = std::fmax(rounded(to, given.value + given.noise) - value,
                                 value - rounded(to, given.value - given.noise));
  return {value, given.noise + (reach > given.noise ? noise_of_jump(reach - given.noise) : 0)};
}

Definition define(const Cast& op, const Application& application) {
  return {[to = op.to, &x = *application.operands[0]](const Dims& index) {
    return converted(to, x.at(index));
  }};
}

}  // namespace cudnnkit::detail
