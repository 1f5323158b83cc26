#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/cast.hpp"
#include "passes/rounding.hpp"

namespace cudnnkit::detail {
namespace {

class Typing {
 public:
  Typing(Ir& ir, const PassContext& context)
      : ir_(ir),
        context_(context),
        roundings_(roundings_of(ir, context)),
        held_(ir.buffers.size()) {}

  void add(Node node) {
    std::optional<DataType> operand_type;
    if (node.multiplies()) {
      operand_type = operand_type_of(node, ir_.buffers, context_).value_or(context_.number_type);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      TensorView& input = node.inputs[i];
      input.type = held_[input.buffer].value_or(input.type);
      if (operand_type && input.type != *operand_type &&
          i < node.op->data_operands(node.inputs.size()))
        input = cast(input, *operand_type);
    }
    if (node.family() != Family::store) type_results(node);
    ir_.nodes.push_back(std::move(node));
  }

 private:
  void type_results(Node& node) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      TensorView& output = node.outputs[i];
      output.type = node.op->result_type(i).value_or(
          ir_.buffers[output.buffer].untyped ? context_.number_type : compute_type(output.type));
      if (node.family() == Family::attention && !node.op->is_statistic(i))
        output.type = node.inputs[0].type;
    }
    TensorView& first = node.outputs[0];
    const Rounding& rounding = roundings_[first.buffer];
    if (node.family() == Family::view ||
        (node.op->keeps_type() && in_memory(node.inputs[0].role))) {
      first.type = node.inputs[0].type;
    } else if (node.family() != Family::attention) {
      first.type = rounding.is_wanted ? rounding.type.value() : first.type;
      node.may_round_to = rounding.type;
    }
    for (const TensorView& output : node.outputs) held_[output.buffer] = output.type;
  }

  TensorView cast(const TensorView& x, DataType type) {
    const auto known = casts_.find({x.buffer, type});
    if (known != casts_.end() && context_.optimizes()) return known->second;
    const TensorView result =
        new_temporary(ir_.buffers, cat(ir_.buffers[x.buffer].name, " as ", type), type, x.dims,
                      packed.strides(x.dims));
    ir_.nodes.push_back({std::make_shared<Cast>(type), {x}, {result}});
    return casts_[{x.buffer, type}] = result;
  }

  Ir& ir_;
  const PassContext& context_;
  std::vector<Rounding> roundings_;
  std::vector<std::optional<DataType>> held_;  // By buffer, for the results so far.
  std::map<std::pair<BufferId, DataType>, TensorView> casts_;
};

}  // namespace

std::optional<DataType> operand_type_of(const Node& product, const Buffers& buffers,
                                        const PassContext& context) {
  const TensorViews operands = product.data_inputs();
  const DataType first = operands[0].type;
  if (product.family() == Family::product && (first == DataType::int8 || is_fp8(first)) &&
      operands[1].type == first)
    return first;
  const std::optional<DataType> widest = widest_type(operands, buffers);
  const DataType narrow = context.graph_type;
  const auto may_round = [&](const TensorView& input) {
    return input.type == narrow || is_byte(input.type) ||
           (input.type == compute_type(narrow) && !buffers[input.buffer].was_cast);
  };
  const bool rounds =
      widest && context.is_narrow() && std::all_of(operands.begin(), operands.end(), may_round);
  return rounds ? narrow : widest;
}

void assign_types(Ir& ir, const PassContext& context) {
  Typing typing(ir, context);
  for (Node& node : std::exchange(ir.nodes, {})) typing.add(std::move(node));
}

}  // namespace cudnnkit::detail
