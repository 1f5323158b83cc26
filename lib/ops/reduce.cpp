#include "ops/reduce.hpp"

#include <cmath>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {
namespace detail {

namespace {

Value add_reduction(NodeDraft& draft, ReduceMode mode, const Dims& dims) {
  ResultSpec result{dims};
  const std::optional<double> bound = draft.operand(0).whole_bound;
  if (bound && mode != ReduceMode::mean) {
    const double terms = std::max(1.0, static_cast<double>(element_count(draft.named(0).dims)) /
                                           std::max(1.0, static_cast<double>(element_count(dims))));
    result = whole_result(draft, 1, dims,
                          mode == ReduceMode::sum       ? *bound * terms
                          : mode == ReduceMode::product ? std::pow(std::max(*bound, 1.0), terms)
                                                        : *bound);
  }
  return draft.commit(Reduction(mode, result.exact_type ? Numbers::whole : Numbers::real), result);
}

}  // namespace

void Reduction::lower(Lowering& lowering) const {
  const TensorView result = lowering.node().result();
  const TensorView x = lowering.materialized(lowering.node().inputs[0], compute_type(result.type));
  lowering.emit(reduce_node(mode, x, lowering.place(0, packed.strides(result.dims)), computes));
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
  detail::check_room(draft.graph(), "reduce", 5);
  if (axes.empty() && !x.dims().empty()) {
    detail::invalid("reduce: the list of axes for ", draft.named(0),
                    " is empty. To reduce over every axis, leave the list out.");
  }
  const Dims dims = detail::reduce_result(mode, draft.named(0), axes);
  const auto magnitude = [&] { return pointwise(PointwiseMode::abs, x); };
  switch (mode) {
    case ReduceMode::abs_max:
      return reduce(element_count(x.dims()) > 0 ? ReduceMode::max : ReduceMode::sum, magnitude(),
                    axes);
    case ReduceMode::norm1:
      return reduce(ReduceMode::sum, magnitude(), axes);
    case ReduceMode::norm2: {
      // The squares of wide integers could overflow int64.
      const Value y = detail::is_wide_integer(x.type()) ? div(x, literal(1)) : x;
      return pointwise(PointwiseMode::sqrt, reduce(ReduceMode::sum, mul(y, y), axes));
    }
    case ReduceMode::product_of_nonzeros:
      return reduce(ReduceMode::product, pointwise(PointwiseMode::select, x, literal(1), x), axes);
    default:
      break;
  }
  const bool is_extreme = mode == ReduceMode::min || mode == ReduceMode::max;
  if (!is_extreme || element_count(x.dims()) > 0 || !detail::bound_of(x.type()))
    return detail::add_reduction(draft, mode, dims);
  // The infinity that stands for no elements becomes an end of the type, but any infinity is true.
  const bool is_false = mode == ReduceMode::max && x.type() == DataType::boolean;
  return cast(detail::add_reduction(draft, is_false ? ReduceMode::sum : mode, dims), x.type());
}

Value Graph::reduce(ReduceMode mode, const Value& x) {
  return reduce(mode, x, detail::iota(x.dims().size()));
}

}  // namespace cudnnkit
