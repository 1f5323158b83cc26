#include "glue/axes.hpp"

#include <algorithm>
#include <numeric>

#include "core/limits.hpp"

namespace cudnnkit::detail {
namespace {

bool continues(const LoopAxis& inner, const LoopAxis& outer) {
  for (std::size_t i = 0; i < inner.strides.size(); ++i) {
    if (outer.strides[i] != inner.strides[i] * inner.size) return false;
  }
  return true;
}

}  // namespace

LoopAxes loop_axes(const Dims& dims, const std::vector<TensorView>& tensors) {
  LoopAxes axes(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    axes[axis].size = dims[axis];
    for (const TensorView& view : tensors) {
      const bool moves = axis < view.dims.size() && view.dims[axis] > 1;
      axes[axis].strides.push_back(moves ? view.strides[axis] : 0);
    }
  }
  return axes;
}

LoopAxes merged(LoopAxes axes, std::size_t leader) {
  // Repeats go outermost, so that the first axis is one that moves through memory.
  const auto pace = [&](const LoopAxis& axis) {
    return axis.strides[leader] == 0 ? INT64_MAX : axis.strides[leader];
  };
  std::stable_sort(axes.begin(), axes.end(),
                   [&](const LoopAxis& a, const LoopAxis& b) { return pace(a) < pace(b); });
  LoopAxes out;
  for (const LoopAxis& axis : axes) {
    if (axis.size == 1) continue;
    if (!out.empty() && continues(out.back(), axis)) {
      out.back().size *= axis.size;
    } else {
      out.push_back(axis);
    }
  }
  return out;
}

void pad_to_rank(LoopAxes& axes, std::size_t rank, std::size_t tensors) {
  while (axes.size() < rank) axes.push_back({1, std::vector<std::int64_t>(tensors, 0)});
}

std::int64_t point_count(const LoopAxes& axes) {
  std::int64_t count = 1;
  for (const LoopAxis& axis : axes) count *= axis.size;
  return count;
}

std::int64_t pack_width(const LoopAxes& axes, std::size_t axis, std::size_t tensor,
                        const TensorView& view) {
  if (!in_memory(view.role) || axes[axis].strides[tensor] != 1) return 1;
  const std::size_t bytes = std::clamp(alignment_of(view), size_of(view.type), useful_alignment);
  auto width = static_cast<std::int64_t>(bytes / size_of(view.type));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    width = std::gcd(width, i == axis ? axes[i].size : axes[i].strides[tensor]);
  }
  return width;
}

}  // namespace cudnnkit::detail
