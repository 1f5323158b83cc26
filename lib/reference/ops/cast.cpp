#include <cmath>

#include "core/numbers.hpp"
#include "reference/definition.hpp"
#include "reference/tolerance.hpp"

namespace cudnnkit::detail {

Definition define(const Cast& op, const Application& application) {
  return {[to = op.to, &x = *application.operands[0]](const Dims& index) {
    const Estimate given = x.at(index);
    const double value = rounded(to, given.value);
    if (given.noise == 0) return Estimate{value};
    // An operand that is slightly off may round to a neighbour, a whole step away.
    const double reach = std::fmax(rounded(to, given.value + given.noise) - value,
                                   value - rounded(to, given.value - given.noise));
    return Estimate{value,
                    given.noise + (reach > given.noise ? noise_of_jump(reach - given.noise) : 0)};
  }};
}

}  // namespace cudnnkit::detail
