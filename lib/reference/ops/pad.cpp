#include <cmath>

#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const Pad& op, const Application& application) {
  return {[&op, &x = *application.operands[0], tolerance = application.tolerance](Dims index) {
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] -= op.before[axis];
      if (index[axis] < 0 || index[axis] >= x.dims[axis])
        return Estimate{op.value, std::isfinite(op.value) ? tolerance * std::fabs(op.value) : 0};
    }
    return x.at(index);
  }};
}

}  // namespace cudnnkit::detail
