#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ir/region.hpp"

// The loops of a kernel that walks several tensors together.
namespace cudnnkit::detail {

struct LoopAxis {
  std::int64_t size = 1;
  std::vector<std::int64_t> strides;  // One for each tensor.
};
using LoopAxes = std::vector<LoopAxis>;

// One for each of `dims`, in order. A tensor does not move along an axis where its size is 1.
LoopAxes loop_axes(const Dims& dims, const std::vector<TensorView>& tensors);
// Drops axes of size 1, orders the rest by the strides of tensor `leader`, fastest first, and joins
// neighbours that every tensor crosses in even steps. May be empty.
LoopAxes merged(LoopAxes axes, std::size_t leader);
// Appends axes of size 1.
void pad_to_rank(LoopAxes& axes, std::size_t rank, std::size_t tensors);
std::int64_t point_count(const LoopAxes& axes);
// The most elements along `axis` that one aligned access can move, at every point of `axes`.
// `view` is the tensor at position `tensor`.
std::int64_t pack_width(const LoopAxes& axes, std::size_t axis, std::size_t tensor,
                        const TensorView& view);

}  // namespace cudnnkit::detail
