#include "ops/scatter.hpp"

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/kernel_writer.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/gather.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {

namespace detail {

namespace {

constexpr std::int64_t threads = 256;

// Adds the template arguments of `add_in_order`, and returns how many threads it takes.
std::int64_t describe_in_order(KernelWriter& writer, const GatherLoops& loops, const Node& node,
                               Sizes sizes, std::vector<std::string>& types) {
  constexpr std::int64_t wanted_threads = 1 << 17;
  const auto first = static_cast<std::size_t>(node.get<Scatter>().axis);
  LoopAxes columns;
  LoopAxes entries;
  for (std::size_t i = 0; i < loops.axes.size(); ++i)
    (i >= first && i < first + node.inputs[2].dims.size() ? entries : columns)
        .push_back(loops.axes[i]);
  std::int64_t classes = 1;
  while (classes * point_count(columns) < wanted_threads && classes < node.result().dims[first])
    classes *= 2;
  types.push_back(cat(writer.size(classes)));
  for (const LoopAxes* given : {&columns, &entries}) {
    const LoopAxes axes = simplified(*given, GatherLoops::slices, GatherLoops::count, sizes, 2);
    types.push_back(writer.walk(axes.size(), digits_of(axes)));
    types.push_back(writer.strides(axes, GatherLoops::slices));
    types.push_back(
        writer.strides(axes, given == &columns ? GatherLoops::table : GatherLoops::indices));
  }
  writer.reach(point_count(entries));
  return classes * point_count(columns);
}

}  // namespace

const std::vector<std::string>& names_of(ScatterMode) {
  static const auto& names = list_names("replace add");
  return names;
}

void Scatter::lower(Lowering& lowering) const {
  const Node& given = lowering.node();
  const TensorView& wanted = given.result();
  const TensorView base =
      mode == ScatterMode::replace ? given.inputs[0] : new_literal(lowering.buffers(), 0);
  const Dims strides = strides_like({base}, wanted.dims);
  // Sums need the type of the arithmetic, whatever the result is then held in.
  const DataType type = mode == ScatterMode::add ? compute_type(wanted.type) : wanted.type;
  const bool is_direct = type == wanted.type && !given.may_round_to &&
                         lowering.output_for(0).value_or(wanted).type == type;

  TensorView target = base;
  if (mode == ScatterMode::replace && lowering.may_work_in_place()) {
    lowering.define(0, base);
  } else {
    target = lowering.temporary("sums", type, wanted.dims, strides);
    if (is_direct && lowering.output_for(0)) target = *lowering.output_for(0);
    if (is_direct) lowering.define(0, target);
    lowering.emit(copy_node(base, target));
  }
  const TensorView slices = lowering.materialized(given.inputs[given.inputs.size() - 2], type);
  if (element_count(slices.dims) > 0)
    lowering.emit({clone(), {target, slices, given.inputs.back()}, {target}});
  if (!is_direct && target.buffer != base.buffer)
    lowering.emit(copy_node(target, lowering.place(0, strides)));
}

GlueKernel Scatter::to_glue(const Region& region, Sizes sizes) const {
  const Node& node = region.head();
  const TensorView& y = node.result();
  const GatherLoops loops(node.inputs[1], y, node.inputs[2], axis, sizes);
  KernelWriter writer("scatter.cu", sizes);
  std::vector<std::string> types{cat(writer.size(y.dims[axis])), cat(writer.size(y.strides[axis]))};
  const bool in_order = mode == ScatterMode::add && node.determinism == Determinism::required;
  std::int64_t count = 0;
  if (in_order) {
    count = describe_in_order(writer, loops, node, sizes, types);
  } else {
    const std::int64_t width = mode == ScatterMode::add ? 1 : loops.width;
    WalkDigits order = digits_of(loops.merged);
    order[0] = {0, order[0].count / width, width};
    count = walk_length(order);
    types.insert(types.end(),
                 {"Mode::" + name_of(mode), cat(width), writer.walk(order.size(), order)});
    for (std::size_t tensor = 0; tensor < GatherLoops::count; ++tensor)
      types.push_back(writer.strides(loops.merged, tensor));
  }
  writer.reach(count);
  const std::vector<std::string> arguments{writer.source(node.inputs[1]),
                                           writer.source(node.inputs[2]), writer.target(y)};
  writer.line(in_order ? "add_in_order<" : "scatter<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(count, threads), threads);
}

}  // namespace detail

Value Graph::gather_backward(const Value& dy, const Value& indices, const Dims& x_dims,
                             std::int64_t axis) {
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
  detail::check_room(given.graph(), operation, 2);
  detail::NodeDraft draft(*this, operation, {dy, detail::as_indices(*this, indices)},
                          detail::Takes::convertible);
  return draft.commit(op, detail::ResultSpec{x_dims});
}

Value Graph::write_slice(const Value& x, const Value& slice, std::int64_t axis,
                         const Value& position) {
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
  detail::check_room(given.graph(), operation, detail::counting_values + 3);
  // A result may be held in a wider type than its own, and the slice must match it.
  const Value base = given.operand(0).kind == detail::ValueKind::input ? x : cast(x, x.type());
  const Value indices = detail::counting(*this, position, 1, dims[op.axis]);
  detail::NodeDraft draft(*this, operation, {base, cast(slice, base.type()), indices},
                          detail::Takes::convertible);
  return draft.commit(op, {x.dims(), draft.operand(0).feature_axis});
}

}  // namespace cudnnkit
