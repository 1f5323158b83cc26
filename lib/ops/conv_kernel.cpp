#include "ops/conv_kernel.hpp"

#include <algorithm>
#include <numeric>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/tiling.hpp"
#include "ops/conv.hpp"
#include "ops/image_kernel.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t channel_axis = 1;
constexpr std::size_t width_axis = image_rank - 1;

std::int64_t last(const Dims& dims) { return dims[dims.size() - 1]; }

std::int64_t image_pack(const TensorView& view, std::size_t axis) {
  return pack_width(image_axes(view), axis, 0, view);
}

// How far apart in the source two neighbouring tiles start.
std::int64_t source_step(const DirectConv& conv, std::int64_t across) {
  const std::int64_t stride = last(conv.geometry.stride());
  return conv.is_backward() ? across / stride : across * stride;
}

std::int64_t pack_along_width(const DirectConv& conv, std::int64_t across) {
  // A pack would load mostly elements that lie between the taps.
  if (last(conv.geometry.dilation()) > 4) return 1;
  return std::gcd(image_pack(conv.source, width_axis), source_step(conv, across));
}

// The width of tile that takes the fewest instructions for a row, where a load counts as 4.
std::int64_t best_across(const DirectConv& conv, std::int64_t unit, std::int64_t widest) {
  const std::int64_t taps = conv.run();
  const auto cost = [&](std::int64_t across) {
    const std::int64_t loads =
        divide_up(source_step(conv, across) + taps - 1, pack_along_width(conv, across)) +
        across / std::gcd(across, image_pack(conv.result, width_axis));
    return divide_up(last(conv.result.dims), across) * ((across + 2) * taps + 4 * loads);
  };
  std::int64_t best = unit;
  for (std::int64_t across = unit; across <= widest; across += unit) {
    if (cost(across) < cost(best)) best = across;
  }
  return best;
}

std::string taps_text(KernelWriter& writer, const DirectConv& conv, std::size_t axis) {
  const std::size_t added = image_rank - conv.filter.size();
  const char* const direction = conv.is_backward() ? "backward" : "forward";
  if (axis < 2 + added) return cat("Taps<Direction::", direction, ", 1, 1, 1, 0, 1, Flip::none>");
  const std::size_t own = axis - added;
  const Conv& geometry = conv.geometry;
  const std::int64_t stride = geometry.stride()[own - 2];
  const std::int64_t padding = geometry.padding()[own - 2];
  const std::int64_t dilation = geometry.dilation()[own - 2];
  writer.reach((conv.source.dims[own] + conv.result.dims[own] + 8) * stride + padding +
               conv.filter[own] * dilation);
  return cat("Taps<Direction::", direction, ", ", writer.size(conv.source.dims[own]), ", ",
             conv.filter[own], ", ", stride, ", ", padding, ", ", dilation,
             geometry.mode() == ConvMode::convolution ? ", Flip::reversed, " : ", Flip::none, ",
             axis == width_axis ? conv.run() : conv.filter[own], ">");
}

struct RowShapeText {
  std::string taps;
  std::int64_t channels;
  std::int64_t pack_along_width;
};

std::string row_text(KernelWriter& writer, const TensorView& view, DataType arithmetic,
                     std::int64_t across, const RowShapeText& row) {
  const std::int64_t along_channels = std::gcd(image_pack(view, channel_axis), row.channels);
  const bool by_channel = along_channels >= row.pack_along_width;
  return cat("Row<", arithmetic, ", ", row.taps, ", ", across, ", ", row.channels,
             by_channel ? ", Packed::channels, " : ", Packed::width, ",
             std::max(along_channels, row.pack_along_width), ", ",
             writer.strides(image_axes(view), 0), ">");
}

// A Share has the axes (width, C, height, depth, N).
Tiling tiling_for(const DirectConv& conv, const ConvTile& tile, const TensorViews& tensors) {
  LoopAxes axes = loop_axes(conv.result.dims, tensors);
  axes.insert(axes.begin() + 2, image_rank - axes.size(),
              {1, std::vector<std::int64_t>(tensors.size())});
  Tiling tiling;
  tiling.axes = {axes[4], axes[1], axes[3], axes[2], axes[0]};
  tiling.across = tile.across;
  tiling.down = tile.down;
  tiling.threads = conv_threads;
  tiling.edge = Tiling::Edge::ragged;
  const WalkDigits plain = digits_of(tiling.axes);
  const WalkDigit columns{0, divide_up(plain[0].count, tile.across), tile.across};
  const WalkDigit channels{1, plain[1].count / tile.down, tile.down};
  tiling.order = conv.runs_along_channels()
                     ? WalkDigits{channels, columns, plain[2], plain[3], plain[4]}
                     : WalkDigits{columns, plain[2], plain[3], channels, plain[4]};
  return tiling;
}

}  // namespace

std::int64_t DirectConv::run() const {
  constexpr std::int64_t widest_whole = 64;
  constexpr std::int64_t widest_pack = 8;
  if (last(filter) <= widest_whole) return last(filter);
  // Each run must start a whole number of packs after the one before it.
  return round_up(widest_whole / 2, widest_pack * (is_backward() ? last(geometry.stride()) : 1));
}

bool fits_direct_kernel(const DirectConv& conv) {
  constexpr std::int64_t far = 1 << 20;
  const auto all_under = [](const Dims& values, std::int64_t limit) {
    return std::all_of(values.begin(), values.end(), [&](std::int64_t n) { return n <= limit; });
  };
  return conv.summed() * element_count(sublist(conv.filter, 2, conv.filter.size())) <= 1 << 15 &&
         all_under(conv.geometry.stride(), 8) && all_under(conv.geometry.padding(), far) &&
         all_under(conv.geometry.dilation(), 1 << 12);
}

ConvTile conv_tile(const DirectConv& conv, Sizes sizes) {
  // About what it takes to occupy a large card.
  constexpr std::int64_t wanted_threads = 1 << 15;
  const std::int64_t unit = conv.is_backward() ? last(conv.geometry.stride()) : 1;
  const bool sums_filters = conv.direction == OperationKind::wgrad;
  ConvTile tile{round_up<std::int64_t>(4, unit), 1};
  if (!conv.is_depthwise()) {
    // The three colours of an image share their loads.
    const bool makes_colours = conv.made() == 3 && !sums_filters;
    tile.down = makes_colours ? 3 : std::gcd(conv.made(), std::int64_t{sums_filters ? 4 : 8});
  } else if (conv.runs_along_channels()) {
    const auto bytes = static_cast<std::int64_t>(size_of(conv.source.type));
    tile.down = std::gcd(image_pack(conv.source, channel_axis), (sums_filters ? 8 : 16) / bytes);
  }
  while (tile.down > 1 && tile.down * conv.run() > 64) tile.down /= 2;
  if (sizes == Sizes::changing) return tile;

  if (!conv.runs_along_channels() || tile.down <= 2) {
    tile.across = best_across(conv, unit, 8);
  } else if (conv.is_depthwise() && !sums_filters && conv.run() > 3 &&
             last(conv.geometry.stride()) == 1 && last(conv.geometry.dilation()) == 1) {
    // Neighbours share most of a wide filter's row, so registers are better spent along the width.
    tile = {best_across(conv, unit, 14), std::min<std::int64_t>(tile.down, 4)};
  }
  const auto lacks_threads = [&] {
    return !sums_filters &&
           element_count(conv.result.dims) < wanted_threads * tile.across * tile.down;
  };
  while (lacks_threads() && tile.down > 2) tile.down /= 2;
  while (lacks_threads() && tile.across % (2 * unit) == 0 && tile.across > 2) tile.across /= 2;
  return tile;
}

std::string conv_arguments(KernelWriter& writer, const DirectConv& conv, DataType arithmetic,
                           const ConvTile& tile) {
  std::vector<std::string> arguments{cat(arithmetic)};
  for (std::size_t axis = 2; axis < image_rank; ++axis)
    arguments.push_back(taps_text(writer, conv, axis));
  return cat(join(arguments), ", ", conv.summed(), ", ", conv.made(), ", ", tile.across, ", ",
             tile.down);
}

std::string source_row(KernelWriter& writer, const DirectConv& conv, DataType arithmetic,
                       const ConvTile& tile, Sizes sizes) {
  return row_text(writer, conv.source, arithmetic, tile.across,
                  {taps_text(writer, conv, width_axis), conv.is_depthwise() ? tile.down : 1,
                   sizes == Sizes::fixed ? pack_along_width(conv, tile.across) : 1});
}

std::string result_row(KernelWriter& writer, const DirectConv& conv, DataType arithmetic,
                       const ConvTile& tile, Sizes sizes) {
  const std::int64_t pack = std::gcd(image_pack(conv.result, width_axis), tile.across);
  return row_text(writer, conv.result, arithmetic, tile.across,
                  {cat("Taps<Direction::forward, ", writer.size(last(conv.result.dims)),
                       ", 1, 1, 0, 1, Flip::none>"),
                   tile.down, sizes == Sizes::fixed ? pack : 1});
}

GlueKernel conv_kernel(const Region& region, Sizes sizes) {
  const Node& head = region.head();
  const auto& op = head.get<Convolution>();
  const TensorView& w = head.inputs[1];
  const DirectConv conv{op.direction, op.geometry, head.inputs[0], region.result(), w.dims};
  const ConvTile tile = conv_tile(conv, sizes);
  const DataType arithmetic = compute_type(w.type);
  const ElementwiseTensors tensors = elementwise_tensors(region);
  const Tiling tiling = tiling_for(conv, tile, tensors.all);

  KernelWriter writer("conv.cu", sizes);
  writer.declare("using Conv = Convolution<", conv_arguments(writer, conv, arithmetic, tile), ">;");
  writer.declare("using XRow = ", source_row(writer, conv, arithmetic, tile, sizes), ";");
  begin_tiles(writer, tiling);
  if (op.isolation == Isolation::repair) return_unless_nan(writer, tensors, tiling);
  const std::string x = writer.source(conv.source);
  writer.line("const Point<5>& at = mine.corner();");
  writer.line("const auto product = Conv::tile<XRow, ", writer.strides(image_axes(w), 0), ", ",
              std::gcd(image_pack(w, conv.filter_axis()), tile.down),
              ">({{at.at[4], at.at[1], at.at[3], at.at[2], at.at[0]}}, ", x, ", ", writer.source(w),
              ");");
  return finish_tiles(writer, region, tensors, tiling);
}

}  // namespace cudnnkit::detail
