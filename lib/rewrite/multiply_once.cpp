// A matmul whose operands both repeat along the batch: one product, copied to every batch.

#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::multiply_once(const Situation& situation) {
  const Region& region = situation.region;
  if (!is_unfused(region) || !repeats_product(region.head())) return {};
  Staging staging(region, situation.buffers);
  for (TensorView& input : staging.head().inputs) input = without_repeats(input, 1);
  const TensorView output = staging.tensor(2);
  const Dims dims{1, output.dims[1], output.dims[2]};
  const TensorView product = staging.stand_in(2, output.type, dims, packed.strides(dims));
  staging.replace(2, product, product, output);
  return {staging.finish("multiply once", "every batch has the same two operands")};
}

}  // namespace cudnnkit::detail
