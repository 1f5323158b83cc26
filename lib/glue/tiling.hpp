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
};

// `tensors` all have the sizes of tensor `leader`, which is an output.
// A thread gets at most `max_share` elements.
Tiling choose_tiling(const std::vector<TensorView>& tensors, std::size_t leader,
                     std::int64_t max_share, Sizes sizes);

}  // namespace cudnnkit::detail
