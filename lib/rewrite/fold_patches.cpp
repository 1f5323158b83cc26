// The data gradient of a convolution whose windows tile the image, as those of a patch embedding
// do. It is a 1x1 data gradient that makes each window as a run of channels, and then a copy that
// lays the windows side by side.

#include <algorithm>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "ops/conv.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

bool tiles_image(const Conv& conv, const ConvTensors& tensors) {
  const Dims& w = tensors.w.dims;
  for (std::size_t i = 0; i + 2 < w.size(); ++i) {
    if (conv.stride()[i] != w[i + 2] || conv.dilation()[i] != 1 || conv.padding()[i] != 0 ||
        tensors.x.dims[i + 2] != tensors.y.dims[i + 2] * w[i + 2])
      return false;
  }
  return conv.groups() == 1 && conv.mode() != ConvMode::convolution;
}

// The image with the axes (N, those of a filter in `filter_order`, those along which windows lie).
TensorView by_window(const TensorView& image, const Dims& filter, const Dims& filter_order) {
  Dims split = sublist(image.dims, 0, 2);
  for (std::size_t axis = 2; axis < filter.size(); ++axis) {
    split.push_back(image.dims[axis] / filter[axis]);
    split.push_back(filter[axis]);
  }
  Dims order{0};
  for (std::size_t i = 1; i < filter.size(); ++i) order.push_back(2 * filter_order[i] - 1);
  for (std::size_t axis = 2; axis < split.size(); axis += 2)
    order.push_back(static_cast<std::int64_t>(axis));
  return permuted(reshaped(image, split).value(), order);
}

}  // namespace

Rewrites rewrite::fold_patches(const Situation& situation) {
  const Region& region = situation.region;
  if (region.kind() != OperationKind::dgrad || !is_unfused(region)) return {};
  const auto& op = region.head().get<Convolution>();
  const ConvTensors given = conv_tensors(region.head());
  const std::size_t rank = given.w.dims.size();
  const std::int64_t window = element_count(sublist(given.w.dims, 1, rank));
  if (op.beta != 0 || window == given.w.dims[1] || !tiles_image(op.geometry, given)) return {};

  Dims order = iota(rank);
  if (!has_layout(given.w, packed)) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  Dims filter = filled(rank, 1);
  filter[0] = given.w.dims[0];
  Dims image = given.y.dims;
  image[1] = filter[1] = window;
  const std::optional<TensorView> one_tap = reshaped(permuted(given.w, order), filter);
  if (!one_tap) return {};

  Staging staging(region, situation.buffers);
  const TensorView windows =
      staging.stand_in(2, given.x.type, image, conv_layout_of(given.y).strides(image));
  const TensorView x = by_window(given.x, given.w.dims, order);
  staging.replace(2, windows, reshaped(windows, x.dims).value(), x);
  staging.tensor(1) = *one_tap;
  const Dims zeros = filled(rank - 2, 0);
  staging.head().edit<Convolution>().geometry.stride(filled(rank - 2, 1)).post_padding(zeros);
  return {staging.finish("fold patches", cat("each window is made as ", window, " channels"))};
}

}  // namespace cudnnkit::detail
