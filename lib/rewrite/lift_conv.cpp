// A 1-D convolution as a 2-D one of height 1.

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "ops/conv.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::lift_conv(const Situation& situation) {
  const Region& region = situation.region;
  if (!is_conv(region.kind()) || region.head().result().dims.size() != 3) return {};
  // Adding an axis of size 1 is always possible.
  Region lifted = reshape_results(region, inserted(region.head().result().dims, 2, 1)).value();
  Node& head = lifted.nodes[0];
  for (TensorView& input : head.inputs) input = reshaped(input, inserted(input.dims, 2, 1)).value();
  const Conv old = head.get<Convolution>().geometry;
  head.edit<Convolution>()
      .geometry.padding(inserted(old.padding(), 0, 0))
      .post_padding(inserted(old.post_padding(), 0, 0))
      .stride(inserted(old.stride(), 0, 1))
      .dilation(inserted(old.dilation(), 0, 1));
  return {Rewrite{
      "lift to 2-D", "most engines take no 1-D convolution", {lifted}, RewriteKind::relabelling}};
}

}  // namespace cudnnkit::detail
