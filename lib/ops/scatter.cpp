#include "ops/scatter.hpp"

#include <limits>
#include <utility>

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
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

// The operands are (x, slice, [page table], position).
Value add_write_slice(Graph& graph, const std::vector<Value>& operands, std::int64_t axis,
                      OutOfRange out_of_range) {
  constexpr const char* operation = "write_slice";
  NodeDraft given(graph, operation, operands, Takes::convertible);
  const Value& x = operands[0];
  const Value& slice = operands[1];
  const Value& position = operands.back();
  Scatter op;
  op.axis = static_cast<std::int64_t>(resolve_axis(operation, given.named(0), axis));
  op.out_of_range = out_of_range;
  op.pages = operands.size() == 4 ? Presence::given : Presence::absent;
  const bool is_paged = op.pages == Presence::given;
  if (is_paged && op.axis == 0)
    invalid(operation, ": axis 0 of ", given.named(0),
            " counts its pages. Pass the axis along which a page has its slices.");
  Dims dims = x.dims();
  if (slice.dims().size() == dims.size()) {
    dims[op.axis] = slice.dims()[op.axis];
    if (is_paged) dims[0] = slice.dims()[0];
  }
  check_result(operation, given.named(1), dims,
               cat(given.named(0), ", from which only axis ", op.axis,
                   is_paged ? " and axis 0" : "", " may differ"));
  IndexRange range{out_of_range, x.dims()[op.axis], dims[op.axis]};
  if (is_paged) {
    const Named table = given.named(2);
    if (table.dims.size() != 2 || table.dims[0] != dims[0])
      invalid(operation, ": ", table, " needs a row of page numbers for each of the ", dims[0],
              " samples.");
    if (!is_wide_integer(operands[2].type()))
      invalid(operation, ": ", table, " holds page numbers, and so must be int32 or int64.");
    if (x.dims()[0] == 0 ||
        static_cast<double>(range.size) * static_cast<double>(table.dims[1]) > max_int32)
      invalid(operation, ": ", given.named(0), " needs at least one page, and those of a row of ",
              table, " may hold at most 2^31 - 1 slices.");
    range.size *= table.dims[1];
  }
  const std::int64_t positions = element_count(position.dims());
  if (positions != 1 && (op.axis == 0 || positions != dims[0]))
    invalid(operation, ": the position, ", given.named(operands.size() - 1), ", must be one number",
            op.axis == 0 ? "." : cat(", or one for each of the ", dims[0], " samples."));
  const auto rule = check_indices(given, given.named(0), range);
  check_room(given.graph(), operation, counting_values + 7);
  Value counted = positions == 1 ? counting(graph, position, 1, range.extent)
                                 : graph.reshape(position, {positions, 1});
  if (positions != 1 && range.extent != 1)
    counted = graph.add(counting(graph, graph.literal(0), 1, range.extent), counted);
  const Value indices = as_indices(graph, counted, rule);
  // Whole numbers that the graph computed have no type of the user's to keep, so they take that of
  // the slice.
  const GraphValue& whole = given.operand(0);
  const bool is_computed =
      whole.kind == ValueKind::result && !given.graph().ir.buffers[whole.view.buffer].was_cast;
  const bool gives_way = is_computed && !is_real(x.type()) &&
                         (x.type() == DataType::boolean || !given.operand(1).whole_bound);
  const Value base = gives_way ? graph.cast(x, slice.type()) : x;
  std::vector<Value> inputs{base, is_real(base.type()) ? slice : graph.cast(slice, base.type()),
                            indices};
  if (is_paged) inputs.push_back(operands[2]);
  return NodeDraft(graph, operation, inputs, Takes::convertible).commit(op, ResultSpec{x.dims()});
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
  const std::size_t parts_end = data_operands(given.inputs.size());
  Dims dims = target.dims;
  if (const Dims& part = given.inputs[1].dims; part.size() > dims.size()) {
    const std::int64_t last = std::exchange(dims[dims.size() - 1], part[dims.size() - 1]);
    dims.push_back(last / part[dims.size() - 1]);
  }
  const TensorView whole = reshaped(target, dims).value();
  Scatter op = *this;
  op.parts_axis = 0;
  for (std::size_t i = 1, begin = 0; i < parts_end; ++i) {
    const TensorView slices = lowering.materialized(given.inputs[i], wanted.type);
    const TensorView part =
        parts_end == 2
            ? whole
            : sliced(whole, parts_axis, static_cast<std::int64_t>(begin), slices.dims[parts_axis]);
    begin += slices.dims[parts_axis];
    Node node{op.clone(), {part, slices}, {part}};
    for (std::size_t k = parts_end; k < given.inputs.size(); ++k)
      node.inputs.push_back(given.inputs[k]);
    if (element_count(slices.dims) > 0) lowering.emit(std::move(node));
  }
  if (is_in_place || !is_direct) lowering.define(0, target);
}

std::string Scatter::index_subject(const Node& node, const std::vector<std::string>& names) const {
  const IndexedStore store = indexed_store(node);
  std::string subject = detail::index_subject(title(node), names[node.inputs[2].buffer],
                                              {out_of_range, store.size, store.run});
  if (!store.pages) return subject;
  return cat(subject, ", or a page number from ", names[store.pages->table.buffer], " from 0 to ",
             store.pages->count - 1);
}

IndexedStore Scatter::indexed_store(const Node& node) const {
  const TensorView& y = node.result();
  const Dims& dims = node.inputs[1].dims;
  const auto along = [&](TensorView view, std::int64_t by_sample, std::int64_t by_step) {
    view.dims = dims;
    view.strides = filled(dims.size(), 0);
    view.strides[0] = by_sample;
    view.strides[axis] = by_step;
    return view;
  };
  // No buffer has this number, so a position is never taken for a result.
  const TensorView position{
      std::numeric_limits<BufferId>::max(), Role::position, f32, useful_alignment, 0, {}, {}};
  const TensorView& indices = node.inputs[2];
  const bool is_per_sample = indices.dims.size() == 2;
  IndexedStore store{y,
                     along(indices, is_per_sample ? indices.strides[0] : 0,
                           indices.strides[indices.dims.size() - 1]),
                     along(position, 0, 1),
                     std::nullopt,
                     name_of(out_of_range),
                     dims[axis],
                     y.dims[axis],
                     y.strides[axis]};
  store.target.dims = dims;
  store.target.strides[axis] = 0;
  if (pages == Presence::given) {
    const TensorView& table = node.inputs[3];
    store.pages = IndexedStore::Pages{table, along(position, table.strides[0], 0), y.dims[0],
                                      y.dims[axis], y.strides[0]};
    store.size *= table.dims[1];
    store.target.strides[0] = 0;
  }
  // A pack must stay aligned wherever the indices put it, and may not cross from one sample to the
  // next.
  const std::int64_t shifts = store.stride | (is_per_sample || store.pages ? y.strides[0] : 0);
  store.target.buffer_alignment =
      alignment_of(y.buffer_alignment | static_cast<std::size_t>(shifts) * size_of(y.type));
  return store;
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
  return detail::add_write_slice(*this, {x, slice, position}, axis, out_of_range);
}

Value Graph::write_slice(const Value& pages, const Value& slice, std::int64_t axis,
                         const Value& position, const Value& page_table, OutOfRange out_of_range) {
  return detail::add_write_slice(*this, {pages, slice, page_table, position}, axis, out_of_range);
}

}  // namespace cudnnkit
