#include "ops/parts.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "ops/reduce.hpp"

namespace cudnnkit::detail {

namespace {

// The axes that are longer than 1, from slowest to fastest in memory.
Dims long_axes(const TensorView& x) {
  Dims axes;
  for (const std::int64_t axis : memory_order(x.strides)) {
    if (x.dims[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

// How many elements of one row lie side by side before one of another row does.
std::int64_t contiguous_run(const TensorView& x, const Dims& rows) {
  const Dims axes = long_axes(x);
  std::int64_t run = 1;
  for (std::size_t i = axes.size(); i > 0 && rows[axes[i - 1]] == 1; --i)
    run *= x.dims[axes[i - 1]];
  return run;
}

// With less than this, a warp is better spread over neighbouring rows.
constexpr std::int64_t least_contiguous_run = 32;

// The divisor of `size` nearest above `wanted`, if one is near; else the nearest below.
std::int64_t divisor_near(std::int64_t size, std::int64_t wanted) {
  for (std::int64_t divisor = wanted; divisor <= std::min(size, 4 * wanted); ++divisor) {
    if (size % divisor == 0) return divisor;
  }
  while (size % wanted != 0) --wanted;
  return wanted;
}

}  // namespace

void Parts::start_kernel(const RowShape& shape) {
  shape_ = shape;
  group_ = element_count(shape.elements) > 0 ? lowering_.new_kernel_group() : 0;
}

TensorView Parts::position(const Dims& dims, std::size_t axis) const {
  Dims strides = filled(dims.size(), 0);
  strides[axis] = 1;
  return new_position(lowering_.buffers(), dims, strides);
}

TensorView Parts::apply(PointwiseMode mode, const TensorViews& inputs) {
  Dims dims;
  for (const TensorView& input : inputs) {
    if (dims.empty()) dims = input.dims;
    for (std::size_t axis = 0; axis < input.dims.size(); ++axis) {
      if (dims[axis] == 1) dims[axis] = input.dims[axis];
    }
  }
  const TensorView result =
      lowering_.temporary(name_of(mode), type_, dims, strides_like(inputs, dims));
  apply_into(mode, inputs, result);
  return result;
}

TensorView Parts::reduce(ReduceMode mode, const TensorView& x, const Dims& dims,
                         std::optional<DataType> type) {
  const TensorView input = lowering_.materialized(x, type_);
  const TensorView result =
      lowering_.temporary(name_of(mode), type.value_or(type_), dims,
                          strides_in_order(dims, memory_order(input.strides)));
  // A row of one element is its own result, and a kernel could not tell the two sizes apart.
  emit(dims == x.dims ? copy_node(input, result) : reduce_node(mode, input, result));
  return result;
}

TensorView Parts::clamped_lengths(const TensorView& given, const Dims& dims, std::int64_t most) {
  const TensorView clamped = temporary("lengths", DataType::int32, dims);
  emit(pointwise_node(Pointwise(PointwiseMode::relu).upper_clip(static_cast<double>(most)), {given},
                      clamped));
  return clamped;
}

void Parts::emit(Node node) {
  const Dims& dims = node.result().dims;
  if (group_ != 0 && dims != shape_.elements && dims != shape_.rows) start_kernel({dims, dims});
  node.kernel_group = group_;
  lowering_.emit(std::move(node));
}

bool suits_one_kernel(const TensorView& x, const Dims& rows) {
  const std::int64_t count = element_count(rows);
  const std::int64_t length = element_count(x.dims) / std::max<std::int64_t>(count, 1);
  if (contiguous_run(x, rows) < least_contiguous_run) return length <= 4096 || count >= 1024;
  return length <= 1 << 17 || count >= 32;
}

std::optional<Pieces> Pieces::of(const TensorView& x, const Dims& rows) {
  if (element_count(x.dims) == 0) return std::nullopt;
  std::int64_t length = element_count(x.dims) / element_count(rows);
  const bool by_columns = contiguous_run(x, rows) < std::min(length, least_contiguous_run);
  const std::int64_t longest_whole = by_columns ? 512 : element_count(rows) >= 128 ? 16384 : 8192;
  if (length <= longest_whole) return std::nullopt;
  const std::int64_t wanted = by_columns ? 256 : 8192;

  // Each index of a short fastest axis is a piece of its own, so that it is read along with the
  // neighbouring rows.
  Dims partial = rows;
  const Dims axes = long_axes(x);
  for (std::size_t i = axes.size(); by_columns && i > 0 && rows[axes[i - 1]] == 1; --i) {
    partial[axes[i - 1]] = x.dims[axes[i - 1]];
    length /= x.dims[axes[i - 1]];
  }
  std::size_t cut = 0;
  for (const std::int64_t axis : axes) {
    if (partial[axis] != 1 || length <= wanted) continue;
    cut = axis;
    partial[axis] = divisor_near(x.dims[axis], std::min(x.dims[axis], divide_up(length, wanted)));
    length /= partial[axis];
    if (partial[axis] < x.dims[axis]) break;
  }
  if (partial == rows || length == 1) return std::nullopt;
  Dims elements = inserted(x.dims, cut, partial[cut]);
  elements[cut + 1] /= partial[cut];
  return Pieces({elements, inserted(partial, cut + 1, 1)}, cut);
}

TensorView Pieces::cut(const TensorView& view) const {
  const bool repeats = view.dims[axis_] == 1;
  Dims dims = inserted(view.dims, axis_, repeats ? 1 : shape_.elements[axis_]);
  dims[axis_ + 1] /= dims[axis_];
  return reshaped(view, dims).value();
}

TensorView Pieces::joined(const TensorView& partial) const {
  Dims dims;
  for (std::size_t axis = 0; axis < partial.dims.size(); ++axis) {
    if (axis != axis_ + 1) dims.push_back(partial.dims[axis]);
  }
  return reshaped(partial, dims).value();
}

}  // namespace cudnnkit::detail
