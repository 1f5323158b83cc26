// A convolution and its gradients all sum over the triples (x position, tap, y position) with
//   x position = y position * stride - padding + tap * dilation,
// holding a different one of the three fixed.
#include <numeric>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "reference/definition.hpp"
#include "reference/sum.hpp"

namespace cudnnkit::detail {
namespace {

struct Range {
  std::int64_t first;
  std::int64_t count;
};

// The i in [0, limit) for which start + i * step lies in [0, size).
Range inside(std::int64_t start, std::int64_t step, std::int64_t limit, std::int64_t size) {
  const std::int64_t first = start < 0 ? divide_up(-start, step) : 0;
  const std::int64_t end = start < size ? std::min(limit, divide_up(size - start, step)) : 0;
  return {first, std::max<std::int64_t>(end - first, 0)};
}

// The geometry along one spatial axis of the tensors.
struct Axis {
  Axis(const Conv& conv, std::size_t axis, const Dims& w_dims)
      : stride(conv.stride()[axis - 2]),
        padding(conv.padding()[axis - 2]),
        dilation(conv.dilation()[axis - 2]),
        taps(w_dims[axis]),
        direction(conv.mode() == ConvMode::convolution ? -1 : 1) {}

  // Between taps and positions in the filter, either way.
  std::int64_t flipped(std::int64_t tap) const { return direction < 0 ? taps - 1 - tap : tap; }

  std::int64_t stride;
  std::int64_t padding;
  std::int64_t dilation;
  std::int64_t taps;
  std::int64_t direction;
};

Nest forward_nest(const Conv& conv, const Operand& x, const Operand& w, const Dims& index) {
  const std::int64_t group = index[1] / (w.dims[0] / conv.groups());
  Nest nest;
  nest.a_start = index[0] * x.strides[0] + group * w.dims[1] * x.strides[1];
  nest.b_start = index[1] * w.strides[0];
  nest.add({w.dims[1], x.strides[1], w.strides[1]});
  for (std::size_t i = 2; i < index.size(); ++i) {
    const Axis axis(conv, i, w.dims);
    const std::int64_t start = index[i] * axis.stride - axis.padding;
    const Range taps = inside(start, axis.dilation, axis.taps, x.dims[i]);
    nest.a_start += (start + taps.first * axis.dilation) * x.strides[i];
    nest.b_start += axis.flipped(taps.first) * w.strides[i];
    nest.add({taps.count, axis.dilation * x.strides[i], axis.direction * w.strides[i]});
  }
  return nest;
}

Nest dgrad_nest(const Conv& conv, const Operand& dy, const Operand& w, const Dims& index) {
  const std::int64_t filters = w.dims[0] / conv.groups();
  const std::int64_t first_filter = index[1] / w.dims[1] * filters;
  Nest nest;
  nest.a_start = index[0] * dy.strides[0] + first_filter * dy.strides[1];
  nest.b_start = first_filter * w.strides[0] + index[1] % w.dims[1] * w.strides[1];
  nest.add({filters, dy.strides[1], w.strides[0]});
  for (std::size_t i = 2; i < index.size(); ++i) {
    const Axis axis(conv, i, w.dims);
    std::int64_t count = 0;
    for (std::int64_t tap = 0; tap < axis.taps; ++tap) {
      const std::int64_t reach = index[i] + axis.padding - tap * axis.dilation;
      if (reach < 0 || reach % axis.stride != 0 || reach / axis.stride >= dy.dims[i]) continue;
      if (count++ > 0) continue;
      nest.a_start += reach / axis.stride * dy.strides[i];
      nest.b_start += axis.flipped(tap) * w.strides[i];
    }
    // The taps that land on a y position are evenly spaced.
    const std::int64_t common = std::gcd(axis.stride, axis.dilation);
    nest.add({count, -axis.dilation / common * dy.strides[i],
              axis.direction * axis.stride / common * w.strides[i]});
  }
  return nest;
}

Nest wgrad_nest(const Conv& conv, const Operand& x, const Operand& dy, const Dims& w_dims,
                const Dims& index) {
  const std::int64_t group = index[0] / (w_dims[0] / conv.groups());
  Nest nest;
  nest.a_start = (group * w_dims[1] + index[1]) * x.strides[1];
  nest.b_start = index[0] * dy.strides[1];
  nest.add({x.dims[0], x.strides[0], dy.strides[0]});
  for (std::size_t i = 2; i < index.size(); ++i) {
    const Axis axis(conv, i, w_dims);
    const std::int64_t start = axis.flipped(index[i]) * axis.dilation - axis.padding;
    const Range positions = inside(start, axis.stride, dy.dims[i], x.dims[i]);
    nest.a_start += (start + positions.first * axis.stride) * x.strides[i];
    nest.b_start += positions.first * dy.strides[i];
    nest.add({positions.count, axis.stride * x.strides[i], dy.strides[i]});
  }
  return nest;
}

Nest nest_of(const Convolution& op, const Application& application, const Dims& index) {
  const Conv& conv = op.geometry;
  const Operand& a = *application.operands[0];
  const Operand& b = *application.operands[1];
  if (op.direction == OperationKind::conv) return forward_nest(conv, a, b, index);
  if (op.direction == OperationKind::dgrad) return dgrad_nest(conv, a, b, index);
  return wgrad_nest(conv, a, b, application.dims, index);
}

}  // namespace

// The old result, which beta scales, is no operand. A replay adds it.
Definition define(const Convolution& op, const Application& application) {
  const Operand& a = *application.operands[0];
  const Operand& b = *application.operands[1];
  const auto element = [&op, &a, &b, application](const Dims& index) {
    const Estimate sum =
        sum_of_products(a, b, nest_of(op, application, index)).result(application.tolerance);
    return Estimate{op.alpha * sum.value, std::fabs(op.alpha) * sum.noise};
  };
  return {element,
          per_result(application, multiply_adds(op.direction, {a.dims, b.dims, application.dims}))};
}

}  // namespace cudnnkit::detail
