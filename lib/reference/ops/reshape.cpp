#include "core/strides.hpp"
#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const Reshape& /*op*/, const Application& application) {
  return {[&x = *application.operands[0], strides = packed.strides(application.dims)](
              const Dims& index) { return x.at(index_at(offset_of(index, strides), x.dims)); }};
}

}  // namespace cudnnkit::detail
