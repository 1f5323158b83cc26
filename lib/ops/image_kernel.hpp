#pragma once

#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {

// The loops of a kernel over the axes (N, C, depth, height, width), such as a pooling.
inline constexpr std::size_t image_rank = 5;
inline constexpr std::int64_t image_threads = 256;

// Adds leading spatial axes of size 1.
LoopAxes image_axes(const TensorView& view);

// How many channels a thread takes: as many as one access moves, while the card still has work.
std::int64_t channels_per_thread(const TensorView& x, const TensorView& y, Sizes sizes);

// Neighbouring threads write neighbouring elements of y.
WalkDigits image_walk(const TensorView& y, std::int64_t channels);

}  // namespace cudnnkit::detail
