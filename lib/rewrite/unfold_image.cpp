// A convolution of few or unaligned channels, on a copy whose channels hold the taps along the last
// axis, or along all, and then zeros up to 16 bytes. An engine's tile is then filled with real
// terms. With all taps taken it is a 1x1 convolution, which is how a patch embedding runs.

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/conv.hpp"
#include "ops/unfold.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// The two halves of a convolution: an unfolding, and the convolution of its result.
struct Halves {
  Unfold unfold;
  Unfold of_filter;
  Conv rest;
  Dims image;
  Dims filter;
};

// What is taken of the axis before those whose taps are all taken.
enum class Rows {
  none,
  // One more row than the stride, so that neighbouring windows share a row, and each gets half of
  // its weights. Zeros in their place would turn an infinite pixel into NaN.
  overlapping,
};

// Takes the taps along the spatial axes from `first` on.
Halves halves_of(const Conv& conv, const TensorView& x, const Dims& w, const Dims& y,
                 std::size_t first, Rows rows = Rows::none) {
  Halves halves{Unfold(w.size() - 2), Unfold(w.size() - 2), conv, x.dims, w};
  Dims padding = conv.padding();
  Dims post_padding = conv.post_padding();
  Dims stride = conv.stride();
  Dims dilation = conv.dilation();
  for (std::size_t i = first; i < stride.size(); ++i) {
    halves.unfold.window[i] = std::exchange(halves.filter[i + 2], 1);
    halves.unfold.stride[i] = std::exchange(stride[i], 1);
    halves.unfold.dilation[i] = std::exchange(dilation[i], 1);
    halves.unfold.padding[i] = std::exchange(padding[i], 0);
    post_padding[i] = 0;
    halves.image[i + 2] = y[i + 2];
  }
  if (rows == Rows::overlapping) {
    const std::size_t i = first - 1;
    const std::int64_t step = std::exchange(stride[i], 1);
    halves.unfold.window[i] = step + 1;
    halves.unfold.stride[i] = halves.of_filter.stride[i] = step;
    halves.unfold.padding[i] = std::exchange(padding[i], 0);
    post_padding[i] = 0;
    halves.filter[i + 2] = (w[i + 2] - 1) / step;
    halves.image[i + 2] = y[i + 2] + halves.filter[i + 2] - 1;
    halves.of_filter.overlap = Unfold::Overlap::halved;
  }
  halves.of_filter.window = halves.unfold.window;
  halves.rest.padding(padding).post_padding(post_padding).stride(stride).dilation(dilation);
  halves.image[1] = halves.filter[1] =
      round_up(w[1] * element_count(halves.unfold.window), aligned_length(x.type));
  return halves;
}

// The part of an unfolded filter that holds the given one, under the sizes of that.
TensorView folded(const TensorView& unfolded, const Dims& filter, const Dims& window) {
  TensorView view = unfolded;
  view.dims = filter;
  std::int64_t step = filter[1];
  for (std::size_t i = window.size(); i-- > 0;) {
    if (window[i] > 1) view.strides[i + 2] = step;
    step *= window[i];
  }
  view.strides[1] = 1;
  return view;
}

Rewrite unfolded(const Situation& situation, const Halves& halves) {
  const Region& region = situation.region;
  const Node& given = region.head();
  Staging staging(region, situation.buffers);
  const auto unfold = [&](std::size_t i, const Unfold& op, const Dims& dims) {
    const TensorView copy =
        staging.stand_in(i, given.inputs[i].type, dims, channels_last.strides(dims));
    staging.before({{{std::make_shared<Unfold>(op), {given.inputs[i]}, {copy}}}});
    staging.tensor(i) = copy;
  };
  unfold(0, halves.unfold, halves.image);
  staging.head().edit<Convolution>().geometry = halves.rest;
  if (region.kind() == OperationKind::wgrad) {
    const TensorView& dw = given.result();
    const TensorView copy =
        staging.stand_in(2, dw.type, halves.filter, channels_last.strides(halves.filter));
    staging.replace(2, copy, folded(copy, dw.dims, halves.unfold.window), dw);
    const TensorView& dy = given.inputs[1];
    if (!has_layout(dy, channels_last)) staging.stage(1, dy.type, channels_last.strides(dy.dims));
  } else {
    unfold(1, halves.of_filter, halves.filter);
    const Dims& y = region.result().dims;
    if (suits_tensor_cores(given) && !has_layout(region.result(), channels_last))
      staging.cut_after_head(y, channels_last.strides(y));
  }
  const std::int64_t taps = element_count(halves.unfold.window);
  const std::string channels = cat(halves.image[1], " channels");
  return taps > 1 ? staging.finish("unfold", cat(taps, " taps of each pixel become ", channels))
                  : staging.finish("pad channels", cat("zeros make ", channels));
}

// Whether windows that share a row cover the filter exactly, and fit the 64 channels of a tile.
bool rows_may_overlap(const Convolution& op, const Dims& w) {
  if (op.direction != OperationKind::conv || w.size() < 4) return false;
  const std::size_t i = w.size() - 4;
  const std::int64_t stride = op.geometry.stride()[i];
  return op.geometry.dilation()[i] == 1 && stride > 1 && w[i + 2] > stride + 1 &&
         (w[i + 2] - 1) % stride == 0 && w[1] * w[i + 3] * (stride + 1) <= 64;
}

}  // namespace

Rewrites rewrite::unfold_image(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const auto* const op = head.as<Convolution>();
  const bool is_wgrad = region.kind() == OperationKind::wgrad;
  if (op == nullptr || op->direction == OperationKind::dgrad || op->geometry.groups() > 1 ||
      op->geometry.mode() == ConvMode::convolution || op->beta != 0 ||
      (is_wgrad && !is_unfused(region)))
    return {};
  const TensorView& x = head.inputs[0];
  if (x.type != f32 && !is_half(x.type)) return {};
  const Dims& w = conv_tensors(head).w.dims;
  const Dims& y = conv_tensors(head).y.dims;

  constexpr std::int64_t full_tile = 32;
  const std::size_t axes = w.size() - 2;
  Rewrites rewrites;
  const auto add = [&](const Halves& halves) {
    if (element_count(halves.image) <= max_int32) rewrites.push_back(unfolded(situation, halves));
  };
  if (suits_tensor_cores(head) && rows_may_overlap(*op, w))
    add(halves_of(op->geometry, x, w, y, axes - 1, Rows::overlapping));
  std::int64_t fewest_taps = INT64_MAX;
  for (const std::size_t first : {std::size_t{0}, axes - 1, axes}) {
    const Halves halves = halves_of(op->geometry, x, w, y, first);
    const std::int64_t taps = element_count(halves.unfold.window);
    const bool applies = taps > 1 ? w[1] < full_tile : halves.filter[1] != w[1];
    // Without tensor cores, only a whole matmul gains from it.
    if (applies && taps < fewest_taps && (suits_tensor_cores(head) || (first == 0 && taps > 1)))
      add(halves);
    fewest_taps = taps;
  }
  return rewrites;
}

}  // namespace cudnnkit::detail
