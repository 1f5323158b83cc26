#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

bool repeats_product(const Task& task) {
  const Op& head = task.head();
  return task.kind() == OperationKind::matmul && head.output.dims.size() == 3 &&
         head.output.dims[0] > 1 && head.inputs[0].strides[0] == 0 &&
         head.inputs[1].strides[0] == 0;
}

MaybeRewrite multiply_once(const Task& task, Buffers& buffers) {
  if (!is_bare(task) || !repeats_product(task)) return std::nullopt;
  Staging staging(task, buffers);
  for (Ref& input : staging.head().inputs) input = without_repeats(input, 1);
  const Ref output = staging.tensor(2);
  const Dims dims{1, output.dims[1], output.dims[2]};
  const Ref product = staging.stand_in(2, output.type, dims, packed.strides(dims));
  staging.replace(2, product, product, output);
  return staging.finish("multiply once", "every batch has the same two operands");
}

}  // namespace cudnnkit::detail
