// The operations of the builders that only move elements.
#include "core/rules.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "ops/decomposition.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;
using Mode = PointwiseMode;

// Whether y's elements are x's, each under another index, when both are taken in memory order.
bool covers_same_memory(const Tensor& x, const Tensor& y) {
  const Dims x_order = memory_order(x.strides());
  const Dims y_order = memory_order(y.strides());
  const Dims y_dims = permuted(y.dims(), y_order);
  const std::optional<Dims> strides =
      reshaped_strides(permuted(x.dims(), x_order), permuted(x.strides(), x_order), y_dims);
  return strides && same_places(y_dims, *strides, permuted(y.strides(), y_order));
}

}  // namespace

Dims inverse_of(const Dims& order) {
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

void Decomposition::add(const backend::ReshapeBuilder& reshape) {
  const Tensor& x = reshape.x_;
  const Tensor& y = reshape.y_;
  if (reshape.order_ == backend::ReshapeBuilder::Order::logical) return define(y, stored(x));
  if (!covers_same_memory(x, y)) refuse("has strides that do not show the elements of its input");
  const Dims order = memory_order(y.strides());
  const Value in_memory_order = graph_.transpose(value(x), memory_order(x.strides()));
  define(y, graph_.transpose(graph_.reshape(in_memory_order, permuted(y.dims(), order)),
                             inverse_of(order)));
}

void Decomposition::add(const backend::ConcatBuilder& concat) {
  std::vector<Value> parts;
  for (const Tensor& part : concat.parts_) parts.push_back(value(part));
  define(result(), graph_.concat(parts, concat.axis_));
}

void Decomposition::add(const backend::TransposeBuilder& transpose) {
  define(result(), graph_.transpose(graph_.reshape(stored(transpose.x_), transpose.x_.dims()),
                                    transpose.order_));
}

void Decomposition::add(const backend::SliceBuilder& slice) {
  Value x = graph_.reshape(stored(slice.x_), slice.x_.dims());
  for (const auto& [axis, begin, end, step] : slice.ranges_)
    x = graph_.slice(x, axis, begin, end, step);
  define(result(), x);
}

void Decomposition::add(const backend::BandMatrixBuilder& band) {
  const Dims& from = band.x_.dims();
  const Dims& to = result().dims();
  const std::size_t axis = resolve_axis("band matrix", {band.x_.name(), from}, band.axis_);
  const bool expands = band.kind_ == OperationKind::expand_band;
  if (axis == 0 || (expands ? from : to)[axis] - 1 - band.band_.lower != band.band_.upper)
    refuse(
        "needs an axis of rows before its axis, and lower + upper + 1 elements in each compact "
        "row");
  departure_ = "its band matrix has the library's compact form, since cuDNN does not document one";

  const Value row = graph_.reshape(positions(from[axis - 1]), {-1, 1});
  const Value first =
      graph_.sub(row, graph_.literal(band.band_.lower));  // The column of the lowest diagonal.
  const Value source =
      graph_.pointwise(expands ? Mode::sub : Mode::add, positions(to[axis]), first);
  const Value exists = graph_.pointwise(
      Mode::logical_and, graph_.pointwise(Mode::greater_equal, source, graph_.literal(0)),
      graph_.pointwise(Mode::less, source, graph_.literal(from[axis])));
  Dims merged = inserted(sublist(from, axis + 1, from.size()), 0, from[axis - 1] * from[axis]);
  merged = inserted(merged, 0, -1);
  const Value taken = graph_.gather(graph_.reshape(value(band.x_), merged),
                                    graph_.add(graph_.mul(row, graph_.literal(from[axis])), source),
                                    1, OutOfRange::zeros);
  Dims condition = filled(taken.dims().size(), 1);
  condition[1] = to[axis - 1];
  condition[2] = to[axis];
  define(result(), graph_.pointwise(Mode::select, taken, graph_.literal(band.fill_),
                                    graph_.reshape(exists, condition)));
}

Value Decomposition::gathered_pages(const Tensor& pages, const Tensor& table) {
  const std::int64_t samples = table.dims()[0];
  // With the heads first, the pages of a sample come out end to end.
  const Value by_head = graph_.gather(graph_.transpose(stored(pages), {1, 0, 2, 3}),
                                      graph_.reshape(stored(table), {-1}), 1, OutOfRange::zeros);
  return graph_.transpose(graph_.reshape(by_head, {pages.dims()[1], samples, -1, pages.dims()[3]}),
                          {1, 0, 2, 3});
}

void Decomposition::add(const backend::PagedLoadBuilder& load) {
  const Value rows = zero_past(gathered_pages(load.pages_, load.table_), 2, stored(load.lengths_));
  const Dims& dims = result().dims();
  // If its two last sizes are equal, only the strides tell a transpose.
  const bool is_transposed =
      dims != rows.dims() || (dims[2] == dims[3] && result().strides()[2] < result().strides()[3]);
  define(result(), is_transposed ? graph_.transpose(rows) : rows);
}

}  // namespace cudnnkit::detail
