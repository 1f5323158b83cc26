#pragma once

#include <cudnnkit/conv.hpp>

#include "glue/kernel_writer.hpp"

// What the kernels built on conv.cu share: the tile of a thread, and its spelling.
namespace cudnnkit::detail {

inline constexpr std::int64_t conv_threads = 128;

// A convolution as those kernels see it: each channel of `result` sums over `source`. For a weight
// gradient these are dy and x.
struct DirectConv {
  OperationKind direction;
  const Conv& geometry;
  const TensorView& source;
  const TensorView& result;
  Dims filter;

  bool is_backward() const { return direction == OperationKind::dgrad; }
  // The channels of one group in the source, and in the result.
  std::int64_t summed() const { return source.dims[1] / geometry.groups(); }
  std::int64_t made() const { return result.dims[1] / geometry.groups(); }
  bool is_depthwise() const { return summed() == 1 && made() == 1; }
  // Whether neighbouring threads take neighbouring channels, and not neighbouring columns.
  bool runs_along_channels() const { return result.dims[1] > 1 && result.strides[1] == 1; }
  // The axis of the filter that a tile's channels lie along.
  std::size_t filter_axis() const { return is_backward() && !is_depthwise() ? 1 : 0; }
  // How many taps along the width the kernels unroll.
  std::int64_t run() const;
};

// Whether the kernels take it. They keep offsets in an int, and add up a result in one register.
bool fits_direct_kernel(const DirectConv& conv);

// The results that one thread works on: `across` along the width, for each of `down` channels.
struct ConvTile {
  std::int64_t across = 1;
  std::int64_t down = 1;
};
ConvTile conv_tile(const DirectConv& conv, Sizes sizes);

// The template arguments that both kernels start with, from T to `down`.
std::string conv_arguments(KernelWriter& writer, const DirectConv& conv, DataType arithmetic,
                           const ConvTile& tile);
// The Row that loads a tile's part of the source, and the one that loads the tile of the result.
std::string source_row(KernelWriter& writer, const DirectConv& conv, DataType arithmetic,
                       const ConvTile& tile, Sizes sizes);
std::string result_row(KernelWriter& writer, const DirectConv& conv, DataType arithmetic,
                       const ConvTile& tile, Sizes sizes);

// For a forward convolution or a data gradient, with the elementwise operations after it.
GlueKernel conv_kernel(const Region& region, Sizes sizes);

}  // namespace cudnnkit::detail
