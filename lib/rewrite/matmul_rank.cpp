#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

Dims rank_3(const Dims& dims) {
  const std::size_t rank = dims.size();
  return {element_count(sublist(dims, 0, rank - 2)), dims[rank - 2], dims[rank - 1]};
}

Dims batch_into_rows(const Dims& dims) {
  const Dims merged = rank_3(dims);
  return {1, merged[0] * merged[1], merged[2]};
}

std::optional<Task> reshape_matmul(const Task& task, const Ref& b, Dims (*shape)(const Dims&)) {
  const Op& head = task.head();
  const std::optional<Ref> new_a = reshaped(head.inputs[0], shape(head.inputs[0].dims));
  const std::optional<Ref> new_b = reshaped(b, rank_3(b.dims));
  std::optional<Task> out = reshape_results(task, shape(head.output.dims));
  if (!new_a || !new_b || !out) return std::nullopt;
  out->ops[0].inputs = {*new_a, *new_b};
  return out;
}

}  // namespace

MaybeRewrite relabel_matmul(const Task& task) {
  if (task.kind() != OperationKind::matmul) return std::nullopt;
  const Ref& a = task.head().inputs[0];
  const Ref& b = task.head().inputs[1];
  const std::size_t rank = b.dims.size();
  const Ref shared_b = without_repeats(b, rank - 2);
  if (rank_3(b.dims)[0] > 1 && rank_3(shared_b.dims)[0] == 1 && without_repeats(a).dims == a.dims) {
    if (const auto folded = reshape_matmul(task, shared_b, batch_into_rows)) {
      return Rewrite{"fold batch",
                     "every batch shares b, so they are rows of one matmul",
                     {*folded},
                     Depth::relabelling};
    }
  }
  if (rank == 3) return std::nullopt;
  const auto merged = reshape_matmul(task, b, rank_3);
  if (!merged) return std::nullopt;
  return Rewrite{"rank 3",
                 cat("cuDNN multiplies rank 3 only, not rank ", rank),
                 {*merged},
                 Depth::relabelling};
}

MaybeRewrite flatten_batch(const Task& task, Buffers& buffers) {
  if (!is_bare(task) || task.kind() != OperationKind::matmul ||
      task.head().output.dims.size() <= 3) {
    return std::nullopt;
  }
  Staging staging(task, buffers);
  for (std::size_t i = 0; i < 3; ++i) {
    const Ref original = staging.tensor(i);
    if (reshaped(original, rank_3(original.dims))) continue;
    const Ref copy =
        staging.stand_in(i, original.type, original.dims, packed.strides(original.dims));
    staging.replace(i, copy, copy, original);
  }
  if (!staging.changed()) return std::nullopt;
  return staging.finish("flatten batch", "no one stride steps through the batch axes");
}

}  // namespace cudnnkit::detail
