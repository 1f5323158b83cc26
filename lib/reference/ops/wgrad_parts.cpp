#include "core/limits.hpp"
#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

// `index` is the part, and then a place in the filter.
Estimate part_element(const WgradParts& op, const Application& application, const Dims& index) {
  const Operand& x = *application.operands[0];
  const Operand& dy = *application.operands[1];
  const Conv& conv = op.geometry;
  const std::size_t last = dy.dims.size() - 1;
  Dims grid = dy.dims;
  grid[1] = 1;
  grid[last] = divide_up(grid[last], op.tile);
  const std::int64_t run = divide_up(element_count(grid), application.dims[0]);
  const std::int64_t group = index[1] / (dy.dims[1] / conv.groups());

  Sum sum;
  for (std::int64_t tile = index[0] * run;
       tile < std::min((index[0] + 1) * run, element_count(grid)); ++tile) {
    Dims in_dy = index_at(tile, grid);
    in_dy[1] = index[1];
    const std::int64_t end = std::min((in_dy[last] + 1) * op.tile, dy.dims[last]);
    for (in_dy[last] *= op.tile; in_dy[last] < end; ++in_dy[last]) {
      Dims in_x = in_dy;
      in_x[1] = group * application.dims[2] + index[2];
      bool inside = true;
      for (std::size_t axis = 2; axis <= last; ++axis) {
        const std::int64_t tap = conv.mode() == ConvMode::convolution
                                     ? application.dims[axis + 1] - 1 - index[axis + 1]
                                     : index[axis + 1];
        in_x[axis] = in_dy[axis] * conv.stride()[axis - 2] + tap * conv.dilation()[axis - 2] -
                     conv.padding()[axis - 2];
        inside = inside && in_x[axis] >= 0 && in_x[axis] < x.dims[axis];
      }
      if (inside) sum.add_product(x.at(in_x), dy.at(in_dy));
    }
  }
  return sum.result(application.tolerance);
}

}  // namespace

Definition define(const WgradParts& op, const Application& application) {
  const Dims& dy = application.operands[1]->dims;
  const std::int64_t terms = element_count(dy) / dy[1] / application.dims[0];
  return {[&op, application](const Dims& index) { return part_element(op, application, index); },
          static_cast<double>(terms)};
}

}  // namespace cudnnkit::detail
