#include "ir/node.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

bool has_full_say(const TensorView& view, const Buffers& buffers) {
  const Buffer& buffer = buffers[view.buffer];
  return !buffer.untyped && !buffer.weak && !is_byte(view.type) && !is_integer(view.type);
}

template <class Test>
bool any_tensor(const Node& node, const Test& test) {
  return std::any_of(node.inputs.begin(), node.inputs.end(), test) ||
         std::any_of(node.outputs.begin(), node.outputs.end(), test);
}

}  // namespace

const TensorView& Node::result() const {
  if (outputs.size() != 1) {
    fail(ErrorKind::invalid_use, op->name(), " has ", outputs.size(),
         " results, but was taken to have one.");
  }
  return outputs.front();
}

std::optional<DataType> widest_type(const TensorViews& inputs, const Buffers& buffers) {
  std::optional<DataType> type;
  std::optional<DataType> otherwise;
  for (const TensorView& input : inputs) {
    if (buffers[input.buffer].untyped || input.type == DataType::boolean) continue;
    std::optional<DataType>& widest = has_full_say(input, buffers) ? type : otherwise;
    widest = common_type(widest.value_or(input.type), input.type);
  }
  return type ? type : otherwise;
}

TensorView new_result(Buffers& buffers, std::string name, const TensorViews& inputs,
                      const Dims& dims) {
  const std::optional<DataType> type = widest_type(inputs, buffers);
  TensorView view =
      new_temporary(buffers, std::move(name), type.value_or(f32), dims, packed.strides(dims));
  buffers.back().untyped = !type;
  buffers.back().weak =
      type == f64 && std::none_of(inputs.begin(), inputs.end(), [&](const TensorView& input) {
        return has_full_say(input, buffers);
      });
  return view;
}

DataType arithmetic_of(const Node& node) {
  if (node.op->numbers() == Numbers::whole) return DataType::int64;
  const TensorViews data = node.data_inputs();
  const bool has_real = std::any_of(data.begin(), data.end(), [](const TensorView& view) {
    return in_memory(view.role) && is_real(view.type);
  });
  const auto needs_f64 = [&](const TensorView& view) {
    return in_memory(view.role) && compute_type(view.type) == f64 &&
           !(has_real && is_integer(view.type));
  };
  return any_tensor(node, needs_f64) ? f64 : f32;
}

bool has_empty_tensor(const Node& node) {
  return any_tensor(node, [](const TensorView& view) { return element_count(view.dims) == 0; });
}

double multiply_adds(const Node& node) {
  if (node.family() == Family::attention) {
    const double one_product = static_cast<double>(element_count(node.inputs[0].dims)) *
                               static_cast<double>(node.inputs[1].dims[2]);
    return one_product * (node.kind() == OperationKind::attention ? 2 : 5);
  }
  if (node.family() != Family::product) return 0;
  return multiply_adds(node.kind().value(),
                       {node.inputs[0].dims, node.inputs[1].dims, node.result().dims});
}

bool is_large(const Node& node) { return multiply_adds(node) > large_multiply_adds; }

bool suits_tensor_cores(const Node& node) {
  const DataType type = node.inputs[0].type;
  return is_half(type) || is_byte(type) || (type == f32 && node.precision == Precision::tf32);
}

}  // namespace cudnnkit::detail
