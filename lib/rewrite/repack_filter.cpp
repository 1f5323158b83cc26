// A copy of a filter whose layout cuDNN would misread.

#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

Rewrites rewrite::repack_filter(const Situation& situation) {
  const Region& region = situation.region;
  if (!is_conv(region.kind())) return {};
  const std::size_t filter = conv_roles(region.kind().value()).w;
  if (filter == 2 && !is_unfused(region)) return {};
  Staging staging(region, situation.buffers);
  const TensorView w = staging.tensor(filter);
  if (is_filter_layout(w)) return {};
  staging.stage(filter, w.type, conv_layout_of(staging.tensor(0)).strides(w.dims));
  return {staging.finish("repack filter", cat("cuDNN would misread the strides ", w.strides, " of ",
                                              situation.buffers[w.buffer].name))};
}

}  // namespace cudnnkit::detail
