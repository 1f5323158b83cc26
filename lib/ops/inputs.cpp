// The tensors that go into a Graph.
#include "ops/inputs.hpp"

#include "backend/tensor_memory.hpp"
#include "backend/tensor_state.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ops/dequantize.hpp"

namespace cudnnkit {
namespace detail {
namespace {

Value add_input(Graph& graph, const Named& tensor, const Storage& storage, Role role) {
  NodeDraft draft(graph, "input", {});
  const TensorView view = draft.describe(tensor, storage, role);
  const DataType type = storage.type().value_or(view.type);
  if (!is_coded(type)) return draft.declare(ValueKind::input, tensor.name, view);
  GraphData& data = draft.graph();
  check_room(data, "input", 2);
  const Codes codes{draft.declare(ValueKind::input, tensor.name, view), type,
                    paired_axis(Memory{type, tensor.dims, storage.layout().strides(tensor.dims)})};
  const Value elements = decoded(graph, codes);
  data.values[Access::id(codes.bytes)].coding = {type, codes.paired_axis, Access::id(elements)};
  return value_of(data, Access::id(codes.bytes));
}

}  // namespace

std::string free_name(const Graph& graph, const backend::Tensor& tensor) {
  const std::string stem = tensor.name().empty() ? "tensor" : tensor.name();
  std::string name = stem;
  for (int repeat = 2; data_of(graph).names.count(name) > 0; ++repeat)
    name = cat(stem, " (", repeat, ")");
  return name;
}

Storage storage_of(const backend::Tensor& tensor) {
  const Memory memory = memory_of(tensor);
  return Storage(memory.type, Layout::strided(memory.strides)).alignment(tensor.alignment());
}

std::optional<Value> declared_for(const Graph& graph, const backend::Tensor& tensor) {
  for (const auto& [known, value] : data_of(graph).tensors) {
    if (is_same(known, tensor)) return value_of(data_of(graph), value);
  }
  return std::nullopt;
}

Value declare(Graph& graph, const backend::Tensor& tensor, Role role) {
  if (!is_bound(tensor) || declared_for(graph, tensor)) {
    invalid("input: ", Named{tensor.name(), tensor.dims()},
            is_bound(tensor)
                ? " is already declared. Reuse its Value."
                : " is virtual, fixed, transposed or in the workspace, so no run binds it.");
  }
  const std::string name = free_name(graph, tensor);
  Value value = tensor.residence() == backend::Residence::by_value
                    ? graph.scalar(name)
                    : add_input(graph, {name, memory_of(tensor).dims}, storage_of(tensor), role);
  data_of(graph).tensors.emplace_back(tensor, Access::id(value));
  return value;
}

}  // namespace detail

using detail::Role;

Value Graph::input(const std::string& name, const Dims& dims, const Storage& storage) {
  return detail::add_input(*this, detail::Named{name, dims}, storage, Role::user);
}

Value Graph::constant(const std::string& name, const Dims& dims, const Storage& storage) {
  return detail::add_input(*this, detail::Named{name, dims}, storage, Role::constant);
}

Value Graph::input(const backend::Tensor& tensor) {
  return detail::declare(*this, tensor, Role::user);
}

Value Graph::constant(const backend::Tensor& tensor) {
  return detail::declare(*this, tensor, Role::constant);
}

}  // namespace cudnnkit
