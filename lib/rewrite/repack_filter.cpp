#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

MaybeRewrite repack_filter(const Task& task, Buffers& buffers) {
  if (!is_conv(task.kind())) return std::nullopt;
  const std::size_t filter = conv_roles(task.kind()).w;
  if (filter == 2 && !is_bare(task)) return std::nullopt;
  Staging staging(task, buffers);
  const Ref w = staging.tensor(filter);
  if (is_filter_layout(w)) return std::nullopt;
  staging.stage(filter, w.type, conv_layout_of(staging.tensor(0)).strides(w.dims));
  return staging.finish("repack filter", cat("cuDNN would misread the strides ", w.strides, " of ",
                                             buffers[w.buffer].name));
}

}  // namespace cudnnkit::detail
