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
#include "ops/pointwise.hpp"

namespace cudnnkit {

namespace detail {
namespace {

using backend::Residence;
using backend::Tensor;

bool fits(const TensorView& view, const Tensor& tensor) {
  const std::size_t address =
      view.buffer_alignment | static_cast<std::size_t>(view.offset) * size_of(view.type);
  return view.type == tensor.type() && address % tensor.alignment() == 0 &&
         same_places(view.dims, view.strides, tensor.strides());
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

// Tensors of the builders may share a name, or have none.
std::string free_name(const Graph& graph, const Tensor& tensor) {
  const std::string stem = tensor.name().empty() ? "tensor" : tensor.name();
  std::string name = stem;
  for (int repeat = 2; data_of(graph).names.count(name) > 0; ++repeat)
    name = cat(stem, " (", repeat, ")");
  return name;
}

Storage storage_of(const Tensor& tensor) {
  return Storage(tensor.type(), Layout::strided(tensor.strides())).alignment(tensor.alignment());
}

std::vector<Value> declare_inputs(Graph& graph, const SubgraphBody& body) {
  std::vector<Value> values;
  for (const Tensor& tensor : body.inputs) {
    const std::string name = free_name(graph, tensor);
    values.push_back(tensor.residence() == Residence::by_value
                         ? graph.scalar(name)
                         : graph.input(name, tensor.dims(), storage_of(tensor)));
  }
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
    body->output_values = Decomposition(alone).run(*body, body->input_values);
    body->decomposition = std::move(alone);
  } catch (const NoDecomposition& lack) {
    body->lack = lack.what();
  }
  return body;
}

// `inputs` have the types of the body's. Returns a value for each of its outputs.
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
    for (const Tensor& tensor : body->outputs) results.push_back({tensor.dims(), tensor.type()});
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

// Only the memory that the builders were told of suits these, so a Graph cannot choose it.
void check_movable(const SubgraphBody& body) {
  for (const std::vector<Tensor>* tensors : {&body.inputs, &body.outputs}) {
    for (const Tensor& tensor : *tensors) {
      if (tensors == &body.inputs && position_of(tensor, body.outputs)) {
        invalid("apply: a convolution blends with the old contents of ", named(tensor),
                ". Leave beta at 0, and use Graph::accumulate.");
      }
      if (is_plainly_strided(tensor) && !is_opaque(tensor.type()) &&
          !overlaps_itself(tensor.dims(), tensor.strides()) &&
          tensor.alignment() <= workspace_alignment)
        continue;
      invalid(
          "apply: a Graph cannot hold ", named(tensor),
          ", which is ragged, vectorized, reordered or overlapping, is of a type that only cuDNN "
          "reads, or is aligned to more than 256 bytes. Compile that operation graph on its own.");
    }
  }
}

Value value_for(Graph& graph, const Tensor& tensor,
                const std::vector<std::pair<Tensor, Value>>& inputs) {
  const auto is_its = [&](const std::pair<Tensor, Value>& input) {
    return is_same(input.first, tensor);
  };
  const auto times = std::count_if(inputs.begin(), inputs.end(), is_its);
  if (times != 1)
    invalid("apply: the input ", named(tensor),
            times == 0 ? " is given no value." : " is given two values.", " Each input needs one.");
  const Value& value = std::find_if(inputs.begin(), inputs.end(), is_its)->second;
  const NodeDraft draft(graph, "apply", {value}, Takes::convertible);
  if (tensor.residence() != Residence::by_value) {
    check_result("apply", draft.named(0), tensor.dims(), cat("the input ", named(tensor)));
  } else if (in_memory(draft.operand(0).view.role)) {
    invalid("apply: ", named(tensor), " is passed by value, but ", draft.named(0),
            " is in device memory. Use Graph::scalar or Graph::literal.");
  }
  return value;
}

}  // namespace

void Subgraph::lower(Lowering& lowering) const {
  Node node = lowering.node();
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Tensor& tensor = body->inputs[i];
    TensorView& view = node.inputs[i];
    if (tensor.residence() == Residence::by_value) {
      view.type = tensor.type();
    } else if (!in_memory(view.role) || !fits(view, tensor)) {
      const TensorView copy =
          lowering.temporary(tensor.name(), tensor.type(), tensor.dims(), tensor.strides());
      lowering.emit(copy_node(std::exchange(view, copy), copy));
    }
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const Tensor& tensor = body->outputs[i];
    const std::optional<std::size_t> blended = position_of(tensor, body->inputs);
    const std::optional<TensorView> output =
        blended ? node.inputs[*blended] : lowering.output_for(i);
    node.outputs[i] =
        output && fits(*output, tensor)
            ? *output
            : lowering.temporary(tensor.name(), tensor.type(), tensor.dims(), tensor.strides());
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
  for (std::size_t i = 0; i < inputs.size(); ++i)
    data.tensors.emplace_back(body->inputs[i], Access::id(inputs[i]));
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
  detail::check_movable(*body);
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
  std::vector<Value> operands;
  for (const backend::Tensor& tensor : body->inputs)
    operands.push_back(detail::value_for(*this, tensor, inputs));
  detail::check_room(
      detail::data_of(*this), "apply",
      operands.size() + (body->decomposition ? detail::data_of(*body->decomposition).values.size()
                                             : body->outputs.size()));

  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (body->inputs[i].residence() == backend::Residence::device)
      operands[i] = cast(operands[i], body->inputs[i].type());
  }
  const std::vector<Value> all = detail::hold(*this, body, operands);
  std::vector<Value> results;
  for (const backend::Tensor& tensor : outputs)
    results.push_back(all[detail::position_of(tensor, body->outputs).value()]);
  return results;
}

}  // namespace cudnnkit
