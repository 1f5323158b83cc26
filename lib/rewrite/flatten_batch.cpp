// Copies of the tensors of a matmul whose batch axes cannot be merged into one.

#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::flatten_batch(const Situation& situation) {
  const Region& region = situation.region;
  if (!is_unfused(region) || region.kind() != OperationKind::matmul ||
      region.result().dims.size() <= 3)
    return {};
  Staging staging(region, situation.buffers);
  for (std::size_t i = 0; i < 3; ++i) {
    const TensorView original = staging.tensor(i);
    if (reshaped(original, as_one_batch(original.dims))) continue;
    const TensorView copy =
        staging.stand_in(i, original.type, original.dims, packed.strides(original.dims));
    staging.replace(i, copy, copy, original);
  }
  if (!staging.changed()) return {};
  return {staging.finish("flatten batch", "no one stride steps through the batch axes")};
}

}  // namespace cudnnkit::detail
