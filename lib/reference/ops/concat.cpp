#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const Concat& op, const Application& application) {
  return {[axis = op.axis, parts = application.operands](Dims index) {
    auto part = parts.begin();
    for (; index[axis] >= (*part)->dims[axis]; ++part) index[axis] -= (*part)->dims[axis];
    return (*part)->at(index);
  }};
}

}  // namespace cudnnkit::detail
