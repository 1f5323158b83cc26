#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const Slice& op, const Application& application) {
  return {[&op, &x = *application.operands[0]](Dims index) {
    index[op.axis] = op.begin + index[op.axis] * op.step;
    return x.at(index);
  }};
}

}  // namespace cudnnkit::detail
