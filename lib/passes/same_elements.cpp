#include "passes/same_elements.hpp"

#include <algorithm>

#include "core/strides.hpp"
#include "glue/axes.hpp"

namespace cudnnkit::detail {

std::optional<TensorView> through(const TensorView& seen, const TensorView& made,
                                  const TensorView& operand) {
  const LoopAxes axes = merged(loop_axes(made.dims, {made, operand}), 0);
  TensorView view = operand;
  view.dims = seen.dims;
  view.strides = filled(seen.dims.size(), 0);
  std::int64_t placed = 0;
  for (const LoopAxis& axis : axes) {
    const std::int64_t step = axis.strides[0];
    const std::int64_t origin = seen.offset / step % axis.size;
    view.offset += origin * axis.strides[1];
    std::int64_t last = origin;
    for (std::size_t i = 0; i < seen.dims.size(); ++i) {
      if (seen.dims[i] == 1 || seen.strides[i] < step || seen.strides[i] >= step * axis.size)
        continue;
      if (seen.strides[i] % step != 0) return std::nullopt;
      view.strides[i] = seen.strides[i] / step * axis.strides[1];
      last += (seen.dims[i] - 1) * (seen.strides[i] / step);
      ++placed;
    }
    if (last >= axis.size) return std::nullopt;
  }
  const auto moves = [](std::int64_t size) { return size > 1; };
  return placed == std::count_if(seen.dims.begin(), seen.dims.end(), moves) ? std::optional(view)
                                                                            : std::nullopt;
}

std::optional<Nodes> looping_as(Nodes nodes, TensorView from, TensorView to) {
  const std::int64_t count = element_count(from.dims);
  if (count == 0 || element_count(to.dims) != count || from.offset != to.offset ||
      !is_dense(from.dims, from.strides) || !is_dense(to.dims, to.strides))
    return std::nullopt;
  from.offset = to.offset = 0;
  bool fits = true;
  for_each_view(nodes, [&](TensorView& view) {
    const auto shown = view.dims == from.dims ? through(to, from, view) : std::nullopt;
    fits = fits && shown;
    if (shown) view = *shown;
  });
  return fits ? std::optional(std::move(nodes)) : std::nullopt;
}

}  // namespace cudnnkit::detail
