#include "reference/definition.hpp"

namespace cudnnkit::detail {

// It is not rounded, since the comparison allows for the stored type.
Definition define(const Store& /*op*/, const Application& application) {
  return {[&value = *application.operands.back()](const Dims& index) { return value.at(index); }};
}

}  // namespace cudnnkit::detail
