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
    layer_ = node.layer;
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
      const DataType usual = ir_.buffers[output.buffer].untyped ? context_.number_type
                             : is_real(output.type)             ? compute_type(output.type)
                                                                : output.type;
      output.type = node.op->result_type(i).value_or(usual);
      if (node.family() == Family::attention && !node.op->is_statistic(i))
        output.type = node.inputs[0].type;
    }
    TensorView& first = node.outputs[0];
    const Rounding& rounding = roundings_[first.buffer];
    if (node.family() == Family::view ||
        (node.op->keeps_type() && in_memory(node.inputs[0].role))) {
      // Elements of two types are rounded to one only where the readers allow it.
      const bool mixes =
          is_real(node.inputs[0].type) && node.data_inputs().back().type != node.inputs[0].type;
      first.type = mixes ? rounding.type.value_or(first.type) : node.inputs[0].type;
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
    ir_.nodes.back().layer = layer_;
    return casts_[{x.buffer, type}] = result;
  }

  Ir& ir_;
  const PassContext& context_;
  std::vector<Rounding> roundings_;
  std::vector<std::optional<DataType>> held_;  // By buffer, for the results so far.
  std::map<std::pair<BufferId, DataType>, TensorView> casts_;
  std::size_t layer_ = 0;  // Of the node being typed.
};

}  // namespace

std::optional<DataType> operand_type_of(const Node& product, const Buffers& buffers,
                                        const PassContext& context) {
  const TensorViews operands = product.data_inputs();
  const DataType first = operands[0].type;
  if (product.family() == Family::product && (first == DataType::int8 || is_fp8(first)) &&
      operands[1].type == first)
    return first;
  std::optional<DataType> widest = widest_type(operands, buffers);
  // A wide integer could overflow 16 bits.
  const auto is_wide = [](const TensorView& input) { return is_wide_integer(input.type); };
  if (widest && std::any_of(operands.begin(), operands.end(), is_wide))
    return compute_type(*widest);
  const DataType narrow = context.graph_type;
  const auto may_round = [&](const TensorView& input) {
    return input.type == narrow || is_byte(input.type) || buffers[input.buffer].weak ||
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
