#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const Transpose& op, const Application& application) {
  return {[&op, &x = *application.operands[0]](const Dims& index) {
    Dims source = index;
    for (std::size_t axis = 0; axis < index.size(); ++axis) source[op.order[axis]] = index[axis];
    return x.at(source);
  }};
}

}  // namespace cudnnkit::detail
