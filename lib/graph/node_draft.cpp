#include "graph/node_draft.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/coded_memory.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {

void check_room(const GraphData& graph, const std::string& operation, std::size_t values) {
  if (graph.values.size() + values <= max_graph_nodes) return;
  invalid(operation, ": the graph is too large: the limit is ", max_graph_nodes,
          " tensors and operations. Split it into several graphs.");
}

NodeDraft::NodeDraft(Graph& graph, std::string operation, const std::vector<Value>& operands,
                     Takes takes)
    : graph_(data_of(graph)), operation_(std::move(operation)) {
  check_room(graph_, operation_, 1);
  for (const Value& value : operands) {
    if (Access::graph(value) != graph_.id) {
      fail(ErrorKind::invalid_use, operation_, ": operand ", inputs_.size() + 1,
           Access::graph(value) == 0
               ? " is a Value that was never assigned."
               : cat(", of sizes ", value.dims(),
                     ", belongs to another graph. Declare it as an input of this one."));
    }
    BufferId id = Access::id(value);
    if (const std::optional<Coding>& coding = graph_.values[id].coding;
        coding && takes != Takes::bytes)
      id = coding->decoded;
    // An output stands for the value that it stores, which has not been rounded.
    const bool output = graph_.values[id].kind == ValueKind::output;
    inputs_.push_back(output ? graph_.producer_of(id).inputs[0] : graph_.values[id].view);
    const DataType type = inputs_.back().type;
    const GraphValue& operand = graph_.values[inputs_.back().buffer];
    const bool is_computed = operand.kind == ValueKind::result && operand.whole_bound &&
                             !graph_.ir.buffers[inputs_.back().buffer].was_cast;
    if (takes >= Takes::any || is_real(type) || is_computed ||
        (takes == Takes::convertible && !is_opaque(type)))
      continue;
    invalid(operation_, ": ", named(inputs_.size() - 1), " is ", type,
            is_opaque(type) ? ", which only a graph of the builders can read. See Graph::apply."
                            : ", which this operation does not take. Convert it with Graph::cast.");
  }
}

std::vector<Named> NodeDraft::all_named() const {
  std::vector<Named> all;
  for (std::size_t i = 0; i < inputs_.size(); ++i) all.push_back(named(i));
  return all;
}

DataType NodeDraft::arithmetic(const Operator& op) const {
  return compute_type(
      widest_type(Node{op.clone(), inputs_, {}}.data_inputs(), graph_.ir.buffers).value_or(f32));
}

std::string NodeDraft::next_name() const { return cat(operation_, "#", graph_.values.size()); }

std::vector<Value> NodeDraft::commit(const Operator& op, const std::vector<ResultSpec>& results) {
  Node node{op.clone(), inputs_, {}};
  node.layer = graph_.layers.size() - 1;
  std::vector<Value> handles;
  for (const ResultSpec& result : results) {
    TensorView view = new_result(graph_.ir.buffers, next_name(), node.data_inputs(), result.dims);
    Buffer& buffer = graph_.ir.buffers.back();
    GraphValue value{ValueKind::result, view, graph_.ir.nodes.size(), result.whole_bound};
    if (op.keeps_type()) {
      const Buffer& source = graph_.ir.buffers[inputs_[0].buffer];
      view.type = inputs_[0].type;
      buffer.untyped = source.untyped;
      buffer.weak = source.weak;
      // A view of an input is refused wherever the input is.
      buffer.was_cast =
          source.was_cast || (!is_real(view.type) && operand(0).kind == ValueKind::input);
      if (node.data_inputs().size() == 1 || !is_real(view.type))
        value.whole_bound = operand(0).whole_bound;
    }
    if (const std::optional<DataType> type = result.type ? result.type : result.exact_type) {
      view.type = *type;
      buffer.untyped = buffer.weak = false;
      buffer.was_cast = result.type.has_value();
      if (!value.whole_bound) value.whole_bound = bound_of(*type);
    }
    value.view = view;
    value.from_numbers = buffer.untyped && element_count(result.dims) == 1 &&
                         (op.family() == Family::elementwise || op.family() == Family::view) &&
                         std::all_of(inputs_.begin(), inputs_.end(), [&](const TensorView& input) {
                           return graph_.values[input.buffer].from_numbers;
                         });
    node.outputs.push_back(view);
    graph_.values.push_back(std::move(value));
    handles.push_back(value_of(graph_, view.buffer));
  }
  graph_.ir.nodes.push_back(std::move(node));
  return handles;
}

void NodeDraft::check_name(const std::string& name) const {
  if (name.empty()) invalid(operation_, ": the name is empty. Errors and reports need one.");
  if (graph_.names.count(name) > 0) {
    invalid(operation_, ": the graph already has a tensor named ", name,
            ". To use it twice, reuse its Value; to write to an input, use update.");
  }
}

TensorView NodeDraft::describe(const Named& tensor, const Storage& storage, Role role) const {
  check_name(tensor.name);
  const DataType type = storage.type().value_or(graph_.type);
  const Dims strides = check_storage(tensor, type, storage.layout(), storage.alignment());
  Memory memory{type, tensor.dims, strides};
  if (bits_of(type) == 4 && !paired_axis(memory)) {
    invalid(operation_, ": ", tensor, " has two ", type,
            " to a byte, so one axis needs a stride of 1 and an even size, and the others need "
            "even strides. Pad it.");
  }
  if (is_coded(type)) memory = as_bytes(memory);
  return {0, role, memory.type, storage.alignment(), 0, memory.dims, memory.strides};
}

Value NodeDraft::declare(ValueKind kind, const std::string& name, TensorView view,
                         const Operator* producer) {
  view.buffer = graph_.values.size();
  const auto elements = in_memory(view.role) ? span(view.dims, view.strides) : 0;
  Buffer buffer{name.empty() ? next_name() : name, view.role,
                static_cast<std::size_t>(elements) * size_of(view.type), view.buffer};
  buffer.untyped = !in_memory(view.role);
  graph_.ir.buffers.push_back(std::move(buffer));
  if (!name.empty()) graph_.names.insert(name);
  graph_.values.push_back({kind, view, std::nullopt, bound_of(view.type), !in_memory(view.role)});
  if (producer != nullptr) {
    graph_.values.back().producer = graph_.ir.nodes.size();
    graph_.ir.nodes.push_back({producer->clone(), inputs_, {view}});
    graph_.ir.nodes.back().layer = graph_.layers.size() - 1;
  }
  return value_of(graph_, view.buffer);
}

}  // namespace cudnnkit::detail
