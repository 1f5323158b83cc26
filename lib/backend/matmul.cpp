#include "backend/operation_parts.hpp"
#include "backend/to_cudnn.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {

Operation MatmulBuilder::build() const {
  const detail::Named a = detail::named(tensors_[0]);
  const detail::Named b = detail::named(tensors_[1]);
  const detail::Named c = detail::named(tensors_[2]);
  detail::check_result("matmul", c, detail::matmul_result(a, b), detail::cat(a, " and ", b));
  detail::check_same_type("matmul", tensors_[0], tensors_[1]);
  for (const detail::Named* tensor : {&a, &b, &c}) {
    if (tensor->dims.size() >= 3 && tensor->dims.size() == c.dims.size()) continue;
    detail::invalid(
        "matmul: ", *tensor, " has rank ", tensor->dims.size(),
        ", but cuDNN needs a batch size first, and one rank for all three. Use the sizes ",
        detail::inserted(tensor->dims, 0, 1), ", or cudnnkit::matmul, which takes any rank.");
  }

  Descriptor settings(CUDNN_BACKEND_MATMUL_DESCRIPTOR, "matmul settings");
  settings.set(CUDNN_ATTR_MATMUL_COMP_TYPE, detail::compute_type_of(tensors_)).finalize();
  Descriptor operation(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, "matmul");
  operation.set(CUDNN_ATTR_OPERATION_MATMUL_DESC, settings);
  return detail::finish_operation(
      operation,
      {CUDNN_ATTR_OPERATION_MATMUL_ADESC, CUDNN_ATTR_OPERATION_MATMUL_BDESC,
       CUDNN_ATTR_OPERATION_MATMUL_CDESC},
      tensors_);
}

}  // namespace cudnnkit::backend
