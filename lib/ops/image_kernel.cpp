#include "ops/image_kernel.hpp"

#include <algorithm>

namespace cudnnkit::detail {

namespace {

constexpr std::size_t channel_axis = 1;

}  // namespace

LoopAxes image_axes(const TensorView& view) {
  LoopAxes axes = loop_axes(view.dims, {view});
  axes.insert(axes.begin() + channel_axis + 1, image_rank - axes.size(), {1, {0}});
  return axes;
}

std::int64_t channels_per_thread(const TensorView& x, const TensorView& y, Sizes sizes) {
  // About what it takes to occupy a large card.
  constexpr std::int64_t wanted_threads = std::int64_t{1} << 17;
  std::int64_t width = std::min(pack_width(image_axes(x), channel_axis, 0, x),
                                pack_width(image_axes(y), channel_axis, 0, y));
  while (sizes == Sizes::fixed && width > 1 && element_count(y.dims) / width < wanted_threads)
    width /= 2;
  return width;
}

WalkDigits image_walk(const TensorView& y, std::int64_t channels) {
  const LoopAxes axes = image_axes(y);
  WalkDigits order = digits_of(axes);
  order[channel_axis] = {channel_axis, axes[channel_axis].size / channels, channels};
  // A batch of 1 goes last, as any other usually does.
  const auto pace = [&](const WalkDigit& digit) {
    return digit.axis == 0 && axes[0].size == 1 ? INT64_MAX : axes[digit.axis].strides[0];
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](const WalkDigit& a, const WalkDigit& b) { return pace(a) < pace(b); });
  return order;
}

}  // namespace cudnnkit::detail
