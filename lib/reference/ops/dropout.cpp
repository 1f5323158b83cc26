#include "reference/dropout.hpp"

#include "core/strides.hpp"
#include "reference/definition.hpp"

namespace cudnnkit::detail {

Definition define(const DropoutMask& op, const Application& application) {
  return {[&op, in = application.operands,
           strides = packed.strides(application.dims)](const Dims& index) {
    const std::int64_t element =
        in.size() == 1 ? offset_of(index, strides)
                       : static_cast<std::int64_t>(in[1]->at(index).value + in[2]->at(index).value);
    if (op.bits > 0)
      return exactly(drawn_bits(in[0]->at(index).exact(), element) >> (64 - op.bits));
    return Estimate{survives_dropout(in[0]->at(index).exact(), element, op.probability) ? 1.0
                                                                                        : 0.0};
  }};
}

}  // namespace cudnnkit::detail
