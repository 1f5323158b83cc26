#include "ops/parts.hpp"

#include <algorithm>
#include <utility>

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

// The length of the pieces that cut `size` into about `wanted`. It divides the size if a near one
// does.
std::int64_t piece_length(std::int64_t size, std::int64_t wanted) {
  const std::int64_t usual = size / wanted;
  for (std::int64_t length = usual; 4 * length >= usual && length > 0; --length) {
    if (size % length == 0) return length;
  }
  for (std::int64_t length = usual + 1; length <= 4 * usual; ++length) {
    if (size % length == 0) return length;
  }
  return usual;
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

TensorView Parts::apply(const Pointwise& mode, const TensorViews& inputs) {
  Dims dims;
  for (const TensorView& input : inputs) {
    if (dims.empty()) dims = input.dims;
    for (std::size_t axis = 0; axis < input.dims.size(); ++axis) {
      if (dims[axis] == 1) dims[axis] = input.dims[axis];
    }
  }
  const TensorView result =
      lowering_.temporary(name_of(mode.mode()), type_, dims, strides_like(inputs, dims));
  apply_into(mode, inputs, result);
  return result;
}

TensorView Parts::reduce(ReduceMode mode, const TensorView& x, const Dims& dims) {
  const TensorView input = lowering_.materialized(x, type_);
  const TensorView result = lowering_.temporary(
      name_of(mode), type_, dims, strides_in_order(dims, memory_order(input.strides)));
  // A row of one element is its own result, and a kernel could not tell the two sizes apart.
  emit(dims == x.dims ? copy_node(input, result) : reduce_node(mode, input, result, numbers()));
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
  std::int64_t piece = x.dims[0] / partial[0];  // Along the axis that is cut.
  for (const std::int64_t axis : axes) {
    if (partial[axis] != 1 || length <= wanted) continue;
    cut = axis;
    piece = piece_length(x.dims[axis], std::min(x.dims[axis], divide_up(length, wanted)));
    partial[axis] = x.dims[axis] / piece;
    length = length / x.dims[axis] * piece;
    if (piece > 1) break;
  }
  if (partial == rows || length == 1) return std::nullopt;

  Pieces pieces;
  const auto add_run = [&](std::int64_t begin, std::int64_t count, std::int64_t each) {
    RowShape shape{inserted(x.dims, cut, count), inserted(partial, cut + 1, 1)};
    shape.elements[cut + 1] = each;
    shape.rows[cut] = count;
    pieces.runs_.push_back({shape, cut, begin});
  };
  const std::int64_t covered = partial[cut] * piece;
  add_run(0, partial[cut], piece);
  if (covered < x.dims[cut]) add_run(covered, 1, x.dims[cut] - covered);
  return pieces;
}

TensorView Pieces::Run::cut(const TensorView& view) const {
  if (view.dims[axis] == 1) return reshaped(view, inserted(view.dims, axis, 1)).value();
  Dims dims = inserted(view.dims, axis, shape.elements[axis]);
  dims[axis + 1] = shape.elements[axis + 1];
  return reshaped(sliced(view, axis, begin, dims[axis] * dims[axis + 1]), dims).value();
}

TensorViews Pieces::reduced(Parts& parts,
                            const std::function<TensorViews(const Run&)>& reduce) const {
  const std::size_t axis = runs_[0].axis;
  const auto results_of = [&](const Run& run) {
    TensorViews results = reduce(run);
    Dims dims = sublist(run.shape.rows, 0, axis + 1);
    for (const std::int64_t size : sublist(run.shape.rows, axis + 2, run.shape.rows.size()))
      dims.push_back(size);
    for (TensorView& result : results) result = reshaped(result, dims).value();
    return results;
  };
  TensorViews all = results_of(runs_[0]);
  if (runs_.size() == 1) return all;
  const TensorViews last = results_of(runs_[1]);
  parts.end_kernel();
  for (std::size_t i = 0; i < all.size(); ++i) {
    Dims dims = all[i].dims;
    const std::int64_t count = dims[axis]++;
    const TensorView joined =
        parts.temporary("pieces", all[i].type, dims, memory_order(all[i].strides));
    parts.copy(std::exchange(all[i], joined), sliced(joined, axis, 0, count));
    parts.copy(last[i], sliced(joined, axis, count, 1));
  }
  return all;
}

TensorView Pieces::mean(Parts& parts, const TensorView& means, const Dims& rows) const {
  using Mode = PointwiseMode;
  if (runs_.size() == 1) return parts.reduce(ReduceMode::mean, means, rows);
  const std::size_t axis = runs_[0].axis;
  const auto count = static_cast<double>(runs_[0].shape.elements[axis]);
  const double share = static_cast<double>(runs_[1].shape.elements[axis + 1]) /
                       static_cast<double>(runs_[0].shape.elements[axis + 1]);
  // The weights have a mean of 1.
  const double usual = (count + 1) / (count + share);
  const TensorView is_usual =
      parts.apply(Mode::less, {parts.position(means.dims, axis), parts.number(count)});
  const TensorView weights =
      parts.apply(Mode::select, {parts.number(usual), parts.number(usual * share), is_usual});
  return parts.reduce(ReduceMode::mean, parts.apply(Mode::mul, {means, weights}), rows);
}

}  // namespace cudnnkit::detail
