#include "ops/subgraph.hpp"

#include <algorithm>
#include <utility>

#include "backend/descriptor_state.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "engines/engine_rules.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/decomposition.hpp"
#include "ops/dequantize.hpp"
#include "ops/encode.hpp"
#include "ops/inputs.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {

namespace detail {
namespace {

using backend::Residence;
using backend::Tensor;

bool fits(const TensorView& view, const Tensor& tensor) {
  const std::size_t address =
      view.buffer_alignment | static_cast<std::size_t>(view.offset) * size_of(view.type);
  const Memory memory = memory_of(tensor);
  return view.type == memory.type && address % tensor.alignment() == 0 &&
         same_places(view.dims, view.strides, memory.strides);
}

TensorView temporary_for(Lowering& lowering, const Tensor& tensor) {
  const Memory memory = memory_of(tensor);
  return lowering.temporary(tensor.name(), memory.type, memory.dims, memory.strides);
}

std::string title_of(const Operations& operations) {
  constexpr std::size_t most_named = 6;
  if (const std::optional<OperationKind> kind = attention_kind(operations)) return name_of(*kind);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(operations.size(), most_named); ++i)
    parts.push_back(state_of(operations[i].descriptor()).label);
  if (operations.size() > most_named) parts.push_back(cat(operations.size() - most_named, " more"));
  return join(parts, " + ");
}

std::vector<Value> declare_inputs(Graph& graph, const SubgraphBody& body) {
  std::vector<Value> values;
  for (const Tensor& tensor : body.inputs) values.push_back(declare(graph, tensor, Role::user));
  return values;
}

// That of the first real tensor in memory, which reports take for the type of the data.
DataType type_of(const SubgraphBody& body) {
  for (const Tensor& tensor : body.inputs) {
    if (tensor.residence() == Residence::device)
      return is_real(tensor.type()) ? tensor.type() : f32;
  }
  return f32;
}

// `inputs` are the memory of the body's. Returns a value for each of its outputs.
std::vector<Value> hold(Graph& graph, const std::shared_ptr<const SubgraphBody>& body,
                        const std::vector<Value>& inputs) {
  GraphData& data = data_of(graph);
  Subgraph op;
  op.number = static_cast<std::int64_t>(data.held.size());
  op.body = body;
  for (const HeldGraph& earlier : data.held) {
    if (earlier.fingerprint == body->fingerprint && earlier.raw_parts == body->raw_parts)
      op = earlier.whole.get<Subgraph>();
  }
  NodeDraft draft(graph, "apply", inputs, Takes::any);
  if (!body->decomposition) {
    std::vector<ResultSpec> results;
    for (const Tensor& tensor : body->outputs)
      results.push_back({memory_of(tensor).dims, memory_of(tensor).type});
    std::vector<Value> values = draft.commit(op, results);
    data.held.push_back({data.ir.nodes.back(), body->fingerprint, body->raw_parts});
    return values;
  }
  Node whole{op.clone(), {}, {}};
  for (std::size_t i = 0; i < inputs.size(); ++i) whole.inputs.push_back(draft.operand(i).view);
  std::vector<Value> values = Decomposition(graph).run(*body, inputs);
  for (const Value& value : values) whole.outputs.push_back(data.values[Access::id(value)].view);
  data.held.push_back({std::move(whole), body->fingerprint, body->raw_parts, true});
  return values;
}

// Only the memory that the builders were told of suits such a tensor, so a Graph cannot choose it.
void check_movable(const Tensor& tensor, const char* remedy) {
  const TensorState& state = state_of(tensor);
  if (!why_unreadable(tensor) && tensor.ragged_offsets() == nullptr && state.vector_count == 1 &&
      state.reordering == backend::Reordering::none &&
      !overlaps_itself(tensor.dims(), tensor.strides()) &&
      tensor.alignment() <= workspace_alignment)
    return;
  invalid("apply: a Graph cannot hold ", named(tensor),
          ", which is ragged, vectorized, reordered or overlapping, is of a type that only cuDNN "
          "reads, or is aligned to more than 256 bytes. ",
          remedy);
}

// Empty if the tensor is to be read from the input that is declared from it.
std::optional<Value> value_for(Graph& graph, const Tensor& tensor,
                               const std::vector<std::pair<Tensor, Value>>& inputs) {
  const auto is_its = [&](const std::pair<Tensor, Value>& input) {
    return is_same(input.first, tensor);
  };
  const auto times = std::count_if(inputs.begin(), inputs.end(), is_its);
  if (times == 0) return std::nullopt;
  if (times > 1) invalid("apply: the input ", named(tensor), " is given two values. Keep one.");
  const Value& value = std::find_if(inputs.begin(), inputs.end(), is_its)->second;
  const NodeDraft draft(graph, "apply", {value}, Takes::convertible);
  if (const std::optional<Value> own = declared_for(graph, tensor);
      own && Access::id(*own) == Access::id(value))
    return std::nullopt;
  check_movable(tensor, "Leave it out of the inputs, and bind the tensor itself.");
  if (tensor.residence() != Residence::by_value) {
    check_result("apply", draft.named(0), tensor.dims(), cat("the input ", named(tensor)));
  } else if (in_memory(draft.operand(0).view.role)) {
    invalid("apply: ", named(tensor), " is passed by value, but ", draft.named(0),
            " is in device memory. Use Graph::scalar or Graph::literal.");
  }
  return value;
}

Value memory_for(Graph& graph, const Tensor& tensor, const std::optional<Value>& given) {
  if (!given) {
    const std::optional<Value> declared = declared_for(graph, tensor);
    return declared ? *declared : declare(graph, tensor, Role::user);
  }
  if (tensor.residence() != Residence::device) return *given;
  return is_coded(tensor.type()) ? encoded(graph, *given, tensor.type(), paired_axis(tensor))
                                 : graph.cast(*given, tensor.type());
}

}  // namespace

std::shared_ptr<const SubgraphBody> body_of(const backend::OperationGraph& graph) {
  const auto body = std::make_shared<SubgraphBody>();
  body->recipe = state_of(graph).recipe;
  const Operations& operations = body->recipe.operations;
  const std::vector<Tensor> blended = blended_tensors(operations);
  for (const Tensor& tensor : tensors_in(operations)) {
    if (!is_bound(tensor)) continue;
    const bool written = is_written(operations, tensor);
    if (written) body->outputs.push_back(tensor);
    if (!written || position_of(tensor, blended)) body->inputs.push_back(tensor);
  }
  if (body->outputs.empty())
    invalid(
        "the operation graph writes nothing to memory. Give one of its results a tensor that is "
        "not virtual.");
  body->fingerprint = fingerprint_of(body->recipe);
  body->raw_parts = identity_of_raw_parts(operations);
  body->title = title_of(operations);
  try {
    Graph alone(type_of(*body));
    body->input_values = declare_inputs(alone, *body);
    Decomposition decomposition(alone);
    body->output_values = decomposition.run(*body, body->input_values);
    body->departure = decomposition.departure();
    body->decomposition = std::move(alone);
  } catch (const NoDecomposition& lack) {
    body->lack = lack.what();
  }
  return body;
}

void Subgraph::lower(Lowering& lowering) const {
  Node node = lowering.node();
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Tensor& tensor = body->inputs[i];
    TensorView& view = node.inputs[i];
    if (tensor.residence() == Residence::by_value) {
      view.type = tensor.type();
    } else if (!in_memory(view.role) || !fits(view, tensor)) {
      const TensorView copy = temporary_for(lowering, tensor);
      lowering.emit(copy_node(std::exchange(view, copy), copy));
    }
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const Tensor& tensor = body->outputs[i];
    const std::optional<std::size_t> blended = position_of(tensor, body->inputs);
    const std::optional<TensorView> output =
        blended ? node.inputs[*blended] : lowering.output_for(i);
    node.outputs[i] = output && fits(*output, tensor) ? *output : temporary_for(lowering, tensor);
    lowering.define(i, node.outputs[i]);
  }
  lowering.emit(std::move(node));
}

TensorViews Subgraph::bound_views(const Node& node) const {
  TensorViews views;
  for (const Tensor& tensor : bound_tensors_in(body->recipe.operations)) {
    const std::optional<std::size_t> output = position_of(tensor, body->outputs);
    views.push_back(output ? node.outputs.at(*output)
                           : node.inputs.at(position_of(tensor, body->inputs).value()));
  }
  return views;
}

Graph graph_of(const backend::OperationGraph& graph) {
  const std::shared_ptr<const SubgraphBody> body = body_of(graph);
  Graph whole(type_of(*body));
  GraphData& data = data_of(whole);
  const std::vector<Value> inputs = declare_inputs(whole, *body);
  const std::vector<Value> results = hold(whole, body, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& tensor = body->outputs[i];
    if (const std::optional<std::size_t> blended = position_of(tensor, body->inputs)) {
      whole.update(inputs[*blended], results[i]);
    } else {
      const Value output = whole.output(free_name(whole, tensor), results[i], storage_of(tensor));
      data.tensors.emplace_back(tensor, Access::id(output));
    }
  }
  return whole;
}

}  // namespace detail

std::vector<Value> Graph::apply(const backend::OperationGraph& graph,
                                const std::vector<std::pair<backend::Tensor, Value>>& inputs,
                                const std::vector<backend::Tensor>& outputs) {
  const std::shared_ptr<const detail::SubgraphBody> body = detail::body_of(graph);
  for (const backend::Tensor& tensor : body->outputs) {
    if (detail::position_of(tensor, body->inputs)) {
      detail::invalid("apply: a convolution blends with the old contents of ",
                      detail::named(tensor), ". Leave beta at 0, and use Graph::accumulate.");
    }
    detail::check_movable(tensor, "Compile that operation graph on its own.");
  }
  for (const auto& [tensor, value] : inputs) {
    if (!detail::position_of(tensor, body->inputs))
      detail::invalid("apply: ", detail::named(tensor),
                      " is not an input of the operation graph. Leave it out.");
  }
  for (const backend::Tensor& tensor : outputs) {
    if (!detail::position_of(tensor, body->outputs))
      detail::invalid("apply: the operation graph does not write ", detail::named(tensor),
                      " to memory. Ask only for outputs that are not virtual.");
  }
  std::vector<std::optional<Value>> given;
  for (const backend::Tensor& tensor : body->inputs)
    given.push_back(detail::value_for(*this, tensor, inputs));
  detail::check_room(
      detail::data_of(*this), "apply",
      detail::encoding_values * (given.size() + body->outputs.size()) +
          (body->decomposition ? detail::data_of(*body->decomposition).values.size() : 0));

  std::vector<Value> operands;
  for (std::size_t i = 0; i < given.size(); ++i)
    operands.push_back(detail::memory_for(*this, body->inputs[i], given[i]));
  const std::vector<Value> all = detail::hold(*this, body, operands);
  std::vector<Value> results;
  for (const backend::Tensor& tensor : outputs.empty() ? body->outputs : outputs) {
    const Value& memory = all[detail::position_of(tensor, body->outputs).value()];
    results.push_back(
        detail::is_coded(tensor.type())
            ? detail::decoded(*this, {memory, tensor.type(), detail::paired_axis(tensor)})
            : memory);
  }
  return results;
}

}  // namespace cudnnkit
