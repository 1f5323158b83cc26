#include "glue/tiling.hpp"

#include <algorithm>
#include <optional>

#include "core/limits.hpp"

namespace cudnnkit::detail {
namespace {

// Bytes for each thread to have in flight: one 16-byte access does not hide memory latency.
constexpr std::int64_t share_bytes = 32;
constexpr std::int64_t max_repeats = 8;
// Below this many threads, more threads help more than wider ones.
constexpr std::int64_t min_threads = 4096;
constexpr std::int64_t spread = 8;
// In a layout change a warp covers 8 by 4 tiles, so that both sides touch whole sectors.
constexpr std::int64_t warp_across = 8;
constexpr std::int64_t crossing_threads = 128;

// A tensor that lies along another axis than the leader does.
struct Crossing {
  std::size_t tensor;
  std::size_t axis;
};

std::optional<Crossing> largest_crossing(const LoopAxes& axes,
                                         const std::vector<TensorView>& tensors) {
  std::optional<Crossing> largest;
  std::int64_t most_bytes = 0;
  for (std::size_t tensor = 0; tensor < tensors.size(); ++tensor) {
    if (!in_memory(tensors[tensor].role)) continue;
    std::size_t fastest = 0;
    auto bytes = static_cast<std::int64_t>(size_of(tensors[tensor].type));
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const std::int64_t stride = axes[axis].strides[tensor];
      if (stride == 0) continue;
      bytes *= axes[axis].size;
      if (stride < axes[fastest].strides[tensor]) fastest = axis;
    }
    if (fastest == 0 || bytes <= most_bytes) continue;
    largest = Crossing{tensor, fastest};
    most_bytes = bytes;
  }
  return largest;
}

// Neighbouring threads take a rectangle of tiles, and the rectangles go along axis 0.
WalkDigits crossing_order(const Tiling& tiling) {
  WalkDigits order = digits_of(tiling.axes);
  const std::int64_t columns = tiling.axes[0].size / tiling.across;
  const std::int64_t rows = tiling.axes[1].size / tiling.down;
  const std::int64_t width = std::min(columns, warp_across);
  const std::int64_t height = std::min(rows, crossing_threads / width);
  order[0] = {0, divide_up(columns, width), width * tiling.across};
  order[1] = {1, divide_up(rows, height), height * tiling.down};
  order.insert(order.begin(), {{0, width, tiling.across}, {1, height, tiling.down}});
  return order;
}

}  // namespace

Tiling choose_tiling(const std::vector<TensorView>& tensors, std::size_t leader,
                     std::int64_t max_share, Sizes sizes) {
  Tiling tiling;
  LoopAxes& axes = tiling.axes;
  axes = merged(loop_axes(tensors[leader].dims, tensors), leader);
  pad_to_rank(axes, sizes == Sizes::changing ? 4 : 2, tensors.size());
  if (sizes == Sizes::fixed) {
    // Long code waits for its own instructions, so it is spread further while the card has room.
    const std::int64_t points = point_count(axes);
    max_share = std::min({max_share, points / min_threads,
                          std::max(max_share / spread, points / (spread * min_threads))});
  }
  max_share = std::max<std::int64_t>(max_share, 1);

  tiling.across = pack_width(axes, 0, leader, tensors[leader]);
  const std::optional<Crossing> crossing = largest_crossing(axes, tensors);
  if (crossing) {
    const auto axis = axes.begin() + static_cast<std::ptrdiff_t>(crossing->axis);
    std::rotate(axes.begin() + 1, axis, axis + 1);
    // With short rows, such as three channels, tall tiles would scatter a warp's stores.
    if (axes[0].size >= warp_across) {
      tiling.down = pack_width(axes, 1, crossing->tensor, tensors[crossing->tensor]);
    }
  }
  while (tiling.across * tiling.down > max_share) {
    (tiling.across > tiling.down ? tiling.across : tiling.down) /= 2;
  }
  const std::int64_t wanted =
      share_bytes / static_cast<std::int64_t>(size_of(tensors[leader].type));
  tiling.repeats = std::clamp<std::int64_t>(
      std::min(wanted, max_share) / (tiling.across * tiling.down), 1, max_repeats);

  if (crossing) {
    tiling.order = crossing_order(tiling);
    tiling.threads = crossing_threads;
  } else {
    tiling.order = digits_of(axes);
    tiling.order[0] = {0, axes[0].size / tiling.across, tiling.across};
  }
  return tiling;
}

}  // namespace cudnnkit::detail
