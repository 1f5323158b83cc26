// A matmul of any rank as one of rank 3, with a batch that shares b folded into the rows.

#include "core/strides.hpp"
#include "core/text.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

Dims batch_into_rows(const Dims& dims) {
  const Dims merged = as_one_batch(dims);
  return {1, merged[0] * merged[1], merged[2]};
}

std::optional<Region> reshape_matmul(const Region& region, const TensorView& b,
                                     Dims (*shape)(const Dims&)) {
  const Node& head = region.head();
  const std::optional<TensorView> new_a = reshaped(head.inputs[0], shape(head.inputs[0].dims));
  const std::optional<TensorView> new_b = reshaped(b, as_one_batch(b.dims));
  std::optional<Region> out = reshape_results(region, shape(head.result().dims));
  if (!new_a || !new_b || !out) return std::nullopt;
  out->nodes[0].inputs = {*new_a, *new_b};
  return out;
}

}  // namespace

Rewrites rewrite::relabel_matmul(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::matmul) return {};
  const TensorView& a = region.head().inputs[0];
  const TensorView& b = region.head().inputs[1];
  const std::size_t rank = b.dims.size();
  const TensorView shared_b = without_repeats(b, rank - 2);
  if (as_one_batch(b.dims)[0] > 1 && as_one_batch(shared_b.dims)[0] == 1 &&
      without_repeats(a).dims == a.dims) {
    if (const auto folded = reshape_matmul(region, shared_b, batch_into_rows)) {
      return {{"fold batch",
               "every batch shares b, so they are rows of one matmul",
               {*folded},
               RewriteKind::relabelling}};
    }
  }
  if (rank == 3) return {};
  const auto merged = reshape_matmul(region, b, as_one_batch);
  if (!merged) return {};
  return {{"rank 3",
           cat("cuDNN multiplies rank 3 only, not rank ", rank),
           {*merged},
           RewriteKind::relabelling}};
}

}  // namespace cudnnkit::detail
