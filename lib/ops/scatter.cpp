#include "ops/scatter.hpp"

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/kernel_writer.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/gather.hpp"
#include "ops/index_sort.hpp"
#include "ops/indices.hpp"
#include "ops/pointwise.hpp"
#include "ops/sorted_sums.hpp"

namespace cudnnkit {

namespace detail {

namespace {

// The view under other sizes, copied if its strides cannot show it so.
TensorView shown_as(Lowering& lowering, const TensorView& view, const Dims& dims) {
  const std::optional<TensorView> same = reshaped(view, dims);
  return same ? *same : reshaped(lowering.in_layout(view, packed), dims).value();
}

// Atomic additions would come in any order, and lose precision when many indices are equal.
void lower_sums(Lowering& lowering, const Scatter& op) {
  const Node given = lowering.node();
  const TensorView y = lowering.place(0, packed.strides(given.result().dims));
  Dims dims = y.dims;
  dims[op.axis] = element_count(given.inputs[1].dims);
  if (element_count(dims) == 0)
    return lowering.emit(copy_node(new_literal(lowering.buffers(), 0), y));
  const TensorView slices =
      shown_as(lowering, lowering.materialized(given.inputs[0], compute_type(y.type)), dims);
  const TensorView keys =
      sorted_keys(lowering, shown_as(lowering, given.inputs[1], {dims[op.axis]}),
                  {op.out_of_range, y.dims[op.axis]});
  emit_sorted_sums(lowering, slices, keys, op.axis, y);
}

}  // namespace

const std::vector<std::string>& names_of(ScatterMode) {
  static const auto& names = list_names("replace add");
  return names;
}

void Scatter::lower(Lowering& lowering) const {
  if (mode == ScatterMode::add) return lower_sums(lowering, *this);
  const Node given = lowering.node();
  const TensorView& wanted = given.result();
  TensorView target = given.inputs[0];
  const Dims strides = strides_like({target}, wanted.dims);
  const bool is_direct = lowering.output_for(0).value_or(wanted).type == wanted.type;
  const bool is_in_place = lowering.may_work_in_place() && target.type == wanted.type;
  if (!is_in_place) {
    target = is_direct ? lowering.place(0, strides)
                       : lowering.temporary("written", wanted.type, wanted.dims, strides);
    lowering.emit(copy_node(given.inputs[0], target));
  }
  const TensorView slices = lowering.materialized(given.inputs[1], wanted.type);
  if (element_count(slices.dims) > 0)
    lowering.emit({clone(), {target, slices, given.inputs[2]}, {target}});
  if (is_in_place || !is_direct) lowering.define(0, target);
}

std::string Scatter::index_subject(const Node& node, const std::vector<std::string>& names) const {
  return detail::index_subject(title(node), names[node.inputs[2].buffer],
                               {out_of_range, node.result().dims[axis], node.inputs[1].dims[axis]});
}

GlueKernel Scatter::to_glue(const Region& region, Sizes sizes) const {
  constexpr std::int64_t threads = 256;
  const Node& node = region.head();
  const TensorView& y = node.result();
  const GatherLoops loops(node.inputs[1], y, node.inputs[2], axis, sizes);
  WalkDigits order = digits_of(loops.merged);
  order[0] = {0, order[0].count / loops.width, loops.width};
  KernelWriter writer("scatter.cu", sizes);
  std::vector<std::string> types{"OutOfRange::" + name_of(out_of_range),
                                 cat(writer.size(node.inputs[1].dims[axis])),
                                 cat(writer.size(y.dims[axis])),
                                 cat(writer.size(y.strides[axis])),
                                 cat(loops.width),
                                 writer.walk(order.size(), order)};
  for (std::size_t tensor = 0; tensor < GatherLoops::count; ++tensor)
    types.push_back(writer.strides(loops.merged, tensor));
  writer.reach(walk_length(order));
  const std::vector<std::string> arguments{writer.source(node.inputs[1]),
                                           writer.source(node.inputs[2]), writer.target(y),
                                           writer.index_report()};
  writer.line("scatter<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(walk_length(order), threads), threads);
}

}  // namespace detail

Value Graph::gather_backward(const Value& dy, const Value& indices, const Dims& x_dims,
                             std::int64_t axis, OutOfRange out_of_range) {
  constexpr const char* operation = "gather_backward";
  detail::NodeDraft given(*this, operation, {dy, indices}, detail::Takes::convertible);
  const detail::Named x{"x", x_dims};
  detail::check_size(operation, x);
  detail::Scatter op;
  op.mode = detail::ScatterMode::add;
  op.axis = static_cast<std::int64_t>(detail::resolve_axis(operation, x, axis));
  detail::check_result(operation, given.named(0),
                       detail::gathered_dims(operation, x, indices.dims(), op.axis),
                       detail::cat(x, " and ", given.named(1)));
  op.out_of_range = out_of_range;
  if (!detail::fits_keys(x_dims[op.axis], element_count(indices.dims())))
    detail::invalid(operation, ": the number of ", given.named(1),
                    " times the length of the axis of ", x, " must be below 2^61.");
  const auto rule = detail::check_indices(given, x, {out_of_range, x_dims[op.axis]});
  detail::check_room(given.graph(), operation, 2);
  detail::NodeDraft draft(*this, operation, {dy, detail::as_indices(*this, indices, rule)},
                          detail::Takes::convertible);
  return draft.commit(op, detail::ResultSpec{x_dims});
}

Value Graph::write_slice(const Value& x, const Value& slice, std::int64_t axis,
                         const Value& position, OutOfRange out_of_range) {
  constexpr const char* operation = "write_slice";
  detail::NodeDraft given(*this, operation, {x, slice, position}, detail::Takes::convertible);
  detail::Scatter op;
  op.axis = static_cast<std::int64_t>(detail::resolve_axis(operation, given.named(0), axis));
  Dims dims = x.dims();
  if (slice.dims().size() == dims.size()) dims[op.axis] = slice.dims()[op.axis];
  detail::check_result(
      operation, given.named(1), dims,
      detail::cat(given.named(0), ", from which only axis ", op.axis, " may differ"));
  if (element_count(position.dims()) != 1)
    detail::invalid(operation, ": the position, ", given.named(2), ", must be one number.");
  op.out_of_range = out_of_range;
  const auto rule = detail::check_indices(given, given.named(0),
                                          {out_of_range, x.dims()[op.axis], dims[op.axis]});
  detail::check_room(given.graph(), operation, detail::counting_values + 4);
  const Value indices =
      detail::as_indices(*this, detail::counting(*this, position, 1, dims[op.axis]), rule);
  // Whole numbers that the graph computed have no type of the user's to keep, so they take that of
  // the slice.
  const detail::GraphValue& whole = given.operand(0);
  const bool is_computed = whole.kind == detail::ValueKind::result &&
                           !given.graph().ir.buffers[whole.view.buffer].was_cast;
  const bool gives_way = is_computed && !detail::is_real(x.type()) &&
                         (x.type() == DataType::boolean || !given.operand(1).whole_bound);
  const Value base = gives_way ? cast(x, slice.type()) : x;
  detail::NodeDraft draft(
      *this, operation,
      {base, detail::is_real(base.type()) ? slice : cast(slice, base.type()), indices},
      detail::Takes::convertible);
  return draft.commit(op, detail::ResultSpec{x.dims()});
}

}  // namespace cudnnkit
