#include "ops/reduce.hpp"

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {

void Reduction::lower(Lowering& lowering) const {
  const TensorView result = lowering.node().result();
  const TensorView x = lowering.materialized(lowering.node().inputs[0], compute_type(result.type));
  lowering.emit(reduce_node(mode, x, lowering.place(0, packed.strides(result.dims))));
}

backend::Operation Reduction::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                       const std::vector<backend::Tensor>& outputs) const {
  return backend::ReduceBuilder(mode, inputs[0], outputs[0]).build();
}

ElementFunction Reduction::element_function() const {
  // In the order of ReduceMode.
  constexpr const char* combiners[] = {"Sum", "Mean", "Min", "Max", "Product"};
  if (mode > ReduceMode::product)
    fail(ErrorKind::invalid_use, "a ", name_of(mode), " reduction has no kernel of its own.");
  return {combiners[static_cast<std::size_t>(mode)], {}};
}

}  // namespace detail

Value Graph::reduce(ReduceMode mode, const Value& x, const Dims& axes) {
  detail::NodeDraft draft(*this, "reduce", {x}, detail::Takes::convertible);
  detail::check_room(draft.graph(), "reduce", mode > ReduceMode::product ? 3 : 1);
  const Dims dims = detail::reduce_result(mode, draft.named(0), axes);
  const auto magnitude = [&] { return pointwise(PointwiseMode::abs, x); };
  switch (mode) {
    case ReduceMode::abs_max:
      return reduce(element_count(x.dims()) > 0 ? ReduceMode::max : ReduceMode::sum, magnitude(),
                    axes);
    case ReduceMode::norm1:
      return reduce(ReduceMode::sum, magnitude(), axes);
    case ReduceMode::norm2:
      return pointwise(PointwiseMode::sqrt, reduce(ReduceMode::sum, mul(x, x), axes));
    case ReduceMode::product_of_nonzeros:
      return reduce(ReduceMode::product, pointwise(PointwiseMode::select, x, literal(1), x), axes);
    default:
      return draft.commit(detail::Reduction(mode), {dims, draft.operand(0).feature_axis});
  }
}

Value Graph::reduce(ReduceMode mode, const Value& x) {
  return reduce(mode, x, detail::iota(x.dims().size()));
}

}  // namespace cudnnkit
