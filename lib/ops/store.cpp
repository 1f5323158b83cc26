#include "ops/store.hpp"

#include "core/access.hpp"
#include "core/coded_memory.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/encode.hpp"
#include "ops/pointwise.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {
namespace detail {

void check_update(NodeDraft& draft, const Value& input) {
  const GraphData& graph = draft.graph();
  const BufferId id = Access::id(input);
  const GraphValue& declared = graph.values[id];
  const Named target{graph.name_of(id), declared.view.dims};
  if (declared.kind != ValueKind::input || declared.view.role == Role::constant) {
    invalid(draft.operation(), ": ", target,
            " cannot be overwritten. Declare it with Graph::input.");
  }
  if (graph.updated.count(id) > 0) {
    invalid(draft.operation(), ": ", target,
            " is already updated. Combine the two values into one.");
  }
  if (declared.coding) {
    invalid(draft.operation(), ": ", declared.coding->type, " elements, as in ", target.name,
            ", cannot be overwritten. Use Graph::output.");
  }
  check_writable(target, declared.view.strides);
  check_result(draft.operation(), target, draft.named(1).dims, cat(draft.named(1)));
}

void Store::lower(Lowering& lowering) const {
  const Node& node = lowering.node();
  TensorView value = node.inputs.back();
  if (node.inputs.size() == 1) {
    if (value.buffer != node.result().buffer) lowering.emit(copy_node(value, node.result()));
    return;
  }
  const TensorView& input = node.inputs.front();
  if (same_view(value, input)) return;
  if (value.role == Role::user) {
    // Another update may overwrite a user's buffer first, so its old contents are saved.
    const TensorView saved =
        lowering.temporary("saved", value.type, value.dims, strides_like({value}, value.dims));
    lowering.emit(copy_node(value, saved));
    value = saved;
  }
  lowering.emit_last(copy_node(value, input));
}

}  // namespace detail

using detail::NodeDraft;
using detail::Role;
using detail::ValueKind;

Value Graph::output(const std::string& name, const Value& value, const Storage& storage) {
  NodeDraft draft(*this, "output", {value}, detail::Takes::any);
  const detail::Named tensor{name, value.dims()};
  const detail::TensorView view = draft.describe(tensor, storage, Role::user);
  detail::check_writable({name, view.dims}, view.strides);
  if (view.type != draft.operand(0).view.type &&
      (detail::is_opaque(view.type) || detail::is_opaque(draft.operand(0).view.type))) {
    detail::invalid("output: ", draft.named(0), " cannot be converted from ",
                    draft.operand(0).view.type, " to ", view.type, ". Store it in its own type.");
  }
  const detail::Store store;
  if (const DataType type = storage.type().value_or(view.type); detail::is_coded(type)) {
    detail::check_room(draft.graph(), "output", detail::encoding_values + 1);
    const detail::Coding coding{type,
                                detail::paired_axis(detail::Memory{
                                    type, tensor.dims, storage.layout().strides(tensor.dims)}),
                                draft.operand(0).view.buffer};
    const Value bytes =
        NodeDraft(*this, "output", {detail::encoded(*this, value, type, coding.paired_axis)},
                  detail::Takes::any)
            .declare(ValueKind::output, name, view, &store);
    data_->values.back().coding = coding;
    return detail::value_of(*data_, detail::Access::id(bytes));
  }
  return NodeDraft(*this, "output", {detail::for_storing(*this, value, view.type)},
                   detail::Takes::any)
      .declare(ValueKind::output, name, view, &store);
}

void Graph::update(const Value& input, const Value& value) {
  NodeDraft draft(*this, "update", {input, value}, detail::Takes::convertible);
  detail::check_update(draft, input);
  detail::TensorView view = draft.operand(0).view;
  // It has no memory of its own to bind.
  view.role = Role::temporary;
  const detail::Store store;
  NodeDraft(*this, "update", {input, detail::for_storing(*this, value, view.type)},
            detail::Takes::convertible)
      .declare(ValueKind::update, "", view, &store);
  data_->ir.buffers.back().binding = detail::Access::id(input);
  data_->updated.insert(detail::Access::id(input));
}

void Graph::accumulate(const Value& input, const Value& value, double alpha, double beta) {
  NodeDraft draft(*this, "accumulate", {input, value});
  detail::check_update(draft, input);
  const bool mixed_with_f64 =
      (draft.operand(0).view.type == f64) != (draft.operand(1).view.type == f64);
  const auto scaled = [&](const Value& x, double by) {
    if (by == 1) return x;
    const Value factor = literal(by);
    if (mixed_with_f64) detail::make_f64(*this, factor);
    return mul(x, factor);
  };
  const Value fresh = scaled(value, alpha);
  update(input, beta == 0 ? fresh : add(fresh, scaled(input, beta)));
}

}  // namespace cudnnkit
