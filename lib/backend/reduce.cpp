#include "backend/operation_parts.hpp"
#include "backend/to_cudnn.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {

Operation ReduceBuilder::build() const {
  if (mode_ == ReduceMode::mean) {
    detail::invalid("reduce: cuDNN's backend has no mean, as asked for ", detail::named(x_),
                    ". Take the sum and divide it, or use cudnnkit::Graph.");
  }
  Dims axes;
  for (std::size_t axis = 0; axis < x_.dims().size() && axis < y_.dims().size(); ++axis) {
    if (y_.dims()[axis] == 1) axes.push_back(static_cast<std::int64_t>(axis));
  }
  detail::check_result("reduce", detail::named(y_),
                       detail::reduce_result(mode_, detail::named(x_), axes),
                       detail::cat(detail::named(x_), " with size 1 on each reduced axis"));

  Descriptor settings(CUDNN_BACKEND_REDUCTION_DESCRIPTOR, "reduce settings");
  settings.set(CUDNN_ATTR_REDUCTION_OPERATOR, detail::to_cudnn(mode_))
      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, detail::compute_type_of({x_, y_}))
      .finalize();
  Descriptor operation(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, "reduce");
  operation.set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, settings);
  return detail::finish_operation(
      operation, {CUDNN_ATTR_OPERATION_REDUCTION_XDESC, CUDNN_ATTR_OPERATION_REDUCTION_YDESC},
      {x_, y_});
}

}  // namespace cudnnkit::backend
