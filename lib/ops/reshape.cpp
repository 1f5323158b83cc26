#include "ops/reshape.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {

void Reshape::lower(Lowering& lowering) const {
  const Dims dims = lowering.node().result().dims;
  const TensorView x = lowering.node().inputs[0];
  const std::optional<TensorView> in_place = reshaped(x, dims);
  lowering.define(0, in_place ? *in_place : reshaped(lowering.in_layout(x, packed), dims).value());
}

}  // namespace detail

Value Graph::reshape(const Value& x, const Dims& sizes) {
  detail::NodeDraft draft(*this, "reshape", {x}, detail::Takes::convertible);
  Dims dims = sizes;
  if (auto* const open = std::find(dims.begin(), dims.end(), -1); open != dims.end()) {
    *open = 1;
    detail::check_size("reshape", {draft.named(0).name, dims});
    if (element_count(dims) == 0 || element_count(x.dims()) % element_count(dims) != 0)
      detail::invalid("reshape: no one size for the -1 of ", sizes, " gives the ",
                      element_count(x.dims()), " elements of ", draft.named(0), ".");
    *open = element_count(x.dims()) / element_count(dims);
  }
  detail::check_size("reshape", {draft.named(0).name, dims});
  if (element_count(dims) != element_count(x.dims())) {
    detail::invalid("reshape: ", draft.named(0), " has ", element_count(x.dims()), " elements but ",
                    dims, " holds ", element_count(dims),
                    ". They must be equal; to take a part, use slice.");
  }
  return draft.commit(detail::Reshape{}, detail::ResultSpec{dims});
}

}  // namespace cudnnkit
