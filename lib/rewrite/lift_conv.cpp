#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

MaybeRewrite lift_conv(const Task& task) {
  if (!is_conv(task.kind()) || task.head().output.dims.size() != 3) return std::nullopt;
  // Adding an axis of size 1 is always possible.
  Task lifted = reshape_results(task, inserted(task.head().output.dims, 2, 1)).value();
  Op& head = lifted.ops[0];
  for (Ref& input : head.inputs) input = reshaped(input, inserted(input.dims, 2, 1)).value();
  const Conv old = head.what.conv;
  head.what.conv.padding(inserted(old.padding(), 0, 0))
      .post_padding(inserted(old.post_padding(), 0, 0))
      .stride(inserted(old.stride(), 0, 1))
      .dilation(inserted(old.dilation(), 0, 1));
  return Rewrite{
      "lift to 2-D", "most engines take no 1-D convolution", {lifted}, Depth::relabelling};
}

}  // namespace cudnnkit::detail
