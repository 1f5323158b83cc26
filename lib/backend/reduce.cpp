#include "backend/operation_draft.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::backend {

ReduceBuilder::ReduceBuilder(ReduceMode mode, const Tensor& x, const Dims& axes)
    : ReduceBuilder(
          mode, x,
          detail::Checks("reduce").output({}, detail::reduce_result(mode, detail::named(x), axes),
                                          "", detail::real_compute_type({x}), x)) {}

Operation ReduceBuilder::build() const {
  const detail::Checks check("reduce");
  const detail::Named x = detail::named(x_);
  Dims axes;
  for (std::size_t axis = 0; axis < x.dims.size() && axis < y_.dims().size(); ++axis) {
    if (y_.dims()[axis] == 1) axes.push_back(static_cast<std::int64_t>(axis));
  }
  Dims dims = detail::reduce_result(mode_, x, axes);
  if (shares_heads_) {
    dims = x.dims;
    dims[1] = y_.dims()[1];
    if (x.dims[1] % dims[1] != 0)
      check.refuse("the ", dims[1], " heads of ", detail::named(y_), " must divide the ", x.dims[1],
                   " of ", x, ".");
  }
  check.sizes(
      y_, dims,
      detail::cat(x, shares_heads_ ? " with fewer heads" : " with size 1 on each reduced axis"));

  const DataType compute = compute_type_.value_or(detail::real_compute_type({x_, y_}));
  Descriptor settings(CUDNN_BACKEND_REDUCTION_DESCRIPTOR, "reduce settings");
  settings.set(CUDNN_ATTR_REDUCTION_OPERATOR, detail::to_cudnn(mode_))
      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, detail::to_cudnn(compute));
  if (determinism_ == Determinism::required) {
    detail::add_need(settings, {"a deterministic reduction", {9, 11, 0}});
    settings.set(
        detail::cudnn_value<Descriptor::Attribute>("CUDNN_ATTR_REDUCTION_IS_DETERMINISTIC"), true);
  }
  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, "reduce");
  operation.reads(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x_)
      .writes(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, y_);
  if (!detail::finalize_if_accepted(settings)) {
    return operation.decline(
        detail::cat("cuDNN's backend has no ", detail::name_of(mode_), " reduction in ", compute),
        *this, compute);
  }
  return operation.set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, settings).finish(*this, compute);
}

}  // namespace cudnnkit::backend
