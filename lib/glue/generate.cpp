#include "glue/glue.hpp"
#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {

GlueKernel generate_glue(const Task& task) {
  switch (task.kind()) {
    case OperationKind::pointwise:
      return pointwise_kernel(task);
    case OperationKind::reduce:
      return reduce_kernel(task.head());
    case OperationKind::pool:
    case OperationKind::pool_backward:
      return pool_kernel(task.head());
    default:
      fail(ErrorKind::invalid_use, "glue has no kernel for ", title_of(task), ".");
  }
}

}  // namespace cudnnkit::detail
