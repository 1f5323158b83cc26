// A convolution with equal padding, on a padded copy if need be.

#include <algorithm>

#include "core/conv_roles.hpp"
#include "ops/conv.hpp"
#include "ops/pointwise.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::pad_explicitly(const Situation& situation) {
  const Region& region = situation.region;
  if (!is_unfused(region) || !is_conv(region.kind())) return {};
  const Conv old = region.head().get<Convolution>().geometry;
  if (old.padding() == old.post_padding()) return {};

  Staging staging(region, situation.buffers);
  const ConvRoles roles = conv_roles(region.kind().value());
  const TensorView x = staging.tensor(roles.x);
  Dims equal = old.padding();
  Dims dims = x.dims;
  for (std::size_t i = 0; i < equal.size(); ++i) {
    const std::int64_t before = old.padding()[i];
    const std::int64_t reach = (staging.tensor(roles.w).dims[2 + i] - 1) * old.dilation()[i] + 1;
    const std::int64_t slack = x.dims[2 + i] + 2 * before - reach;
    // Padding at the end matters only through the number of outputs that it allows.
    if (slack >= 0 && slack / old.stride()[i] + 1 == staging.tensor(roles.y).dims[2 + i]) continue;
    equal[i] = std::min(before, old.post_padding()[i]);
    dims[2 + i] += before + old.post_padding()[i] - 2 * equal[i];
  }
  staging.head().edit<Convolution>().geometry.padding(equal).post_padding(equal);
  if (dims == x.dims)
    return {staging.finish("pad explicitly", "equal padding gives the same result")};

  const TensorView padded =
      staging.stand_in(roles.x, x.type, dims, conv_layout_of(x).strides(dims));
  TensorView inside = padded;
  for (std::size_t i = 0; i < equal.size(); ++i) {
    inside = sliced(inside, 2 + i, old.padding()[i] - equal[i], x.dims[2 + i]);
  }
  if (roles.x < 2) staging.before(copy_region(new_literal(situation.buffers, 0), padded));
  staging.replace(roles.x, padded, inside, x);
  return {staging.finish("pad explicitly", "a padded copy makes the padding equal on both sides")};
}

}  // namespace cudnnkit::detail
