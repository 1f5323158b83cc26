#pragma once

#include <cstdint>
#include <cudnnkit/policy.hpp>
#include <vector>

#include "glue/axes.hpp"
#include "glue/kernel_writer.hpp"

// How the elements of a pointwise run are dealt to threads; see Share in pointwise.cu.
namespace cudnnkit::detail {

struct Tiling {
  // Axis 0 is the fastest of the leading output. If the layout changes, axis 1 is the fastest of
  // the largest tensor that disagrees.
  LoopAxes axes;
  WalkDigits order;
  std::int64_t across = 1;
  std::int64_t down = 1;
  std::int64_t repeats = 1;
  std::int64_t threads = 256;
  // Whether `across` must divide axis 0, or the last tile of a row may reach past its end.
  enum class Edge { even, ragged };
  Edge edge = Edge::even;
};

// `tensors` all have the sizes of tensor `leader`, which is an output.
// A thread gets at most `max_share` elements.
Tiling choose_tiling(const std::vector<TensorView>& tensors, std::size_t leader,
                     std::int64_t max_share, Sizes sizes);

// What the elementwise nodes and the indexed stores of a region read from outside it, and then all
// that it stores.
struct ElementwiseTensors {
  TensorViews all;
  std::size_t reads = 0;
};
ElementwiseTensors elementwise_tensors(const Region& region);

// These write a kernel whose tiling has the strides of `tensors.all`. If a product leads the
// region, the lines between them must put its tile in `product`, from the Share `mine`.
void begin_tiles(KernelWriter& writer, const Tiling& tiling,
                 const std::string& block = "blockIdx.x");
// Ends each thread whose tile of the last result, as it is in memory now, has no NaN.
void return_unless_nan(KernelWriter& writer, const ElementwiseTensors& tensors,
                       const Tiling& tiling);
void write_tiles(KernelWriter& writer, const Region& region, const ElementwiseTensors& tensors,
                 const Tiling& tiling);
// The same, for a kernel that then ends.
GlueKernel finish_tiles(KernelWriter& writer, const Region& region,
                        const ElementwiseTensors& tensors, const Tiling& tiling);

}  // namespace cudnnkit::detail
