#include "ops/cast.hpp"

#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/dequantize.hpp"
#include "ops/encode.hpp"
#include "ops/pointwise.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {
namespace detail {

void Cast::lower(Lowering& lowering) const {
  const TensorView x = lowering.node().inputs[0];
  if (in_memory(x.role) && x.type == to) return lowering.define(0, x);
  lowering.emit(copy_node(x, lowering.place(0, strides_like({x}, x.dims))));
}

}  // namespace detail

Value Graph::cast(const Value& x, DataType type) {
  detail::NodeDraft draft(*this, "cast", {x}, detail::Takes::convertible);
  if (detail::is_coded(type)) {
    detail::check_room(draft.graph(), "cast", detail::encoding_values);
    return detail::decoded(*this, {detail::encoded(*this, x, type, std::nullopt), type});
  }
  if (detail::is_opaque(type))
    detail::invalid("cast: ", draft.named(0), " cannot be converted to ", type,
                    ", which only cuDNN's engines write.");
  return detail::NodeDraft(*this, "cast", {detail::for_storing(*this, x, type)},
                           detail::Takes::convertible)
      .commit(detail::Cast(type), {x.dims(), type});
}

}  // namespace cudnnkit
