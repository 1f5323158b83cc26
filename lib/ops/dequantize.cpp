#include "ops/dequantize.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/problem_writer.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {
namespace {

Dequantize decoding(const Codes& codes, DataType to) {
  Dequantize op;
  op.code = codes.type;
  if (codes.paired_axis) op.paired_axis = static_cast<std::int64_t>(*codes.paired_axis);
  op.block = filled(codes.bytes.dims().size(), 1);
  op.to = to;
  return op;
}

Dims dims_of(Graph& graph, const Codes& codes) {
  Dims dims = NodeDraft(graph, "dequantize", {codes.bytes}, Takes::bytes).operand(0).view.dims;
  if (codes.paired_axis) dims[*codes.paired_axis] *= 2;
  return dims;
}

// Whether one access can move this many elements along an axis, wherever it starts.
bool moves_packs(const TensorView& view, std::size_t axis, std::int64_t width) {
  return pack_width(loop_axes(view.dims, {view}), axis, 0, view) % width == 0;
}

}  // namespace

void Dequantize::fields(FieldVisitor& field) {
  field("code", code)("paired_axis", paired_axis)("block", block);
  field("scales", scales)("zero_points", zero_points)("to", to);
}

void Dequantize::describe(ProblemWriter& problem, const TensorViews& operands,
                          std::size_t first) const {
  problem.constant("Code", "code", cat("Code::", code));
  problem.alias("Weight", cat(to));
  problem.alias("Arithmetic", cat(to == f64 ? f64 : f32));
  problem.input("codes", &operands[first]);
  problem.input("scales", scales_in(operands, first));
  problem.input("zero_points", zero_points_in(operands));
}

void Dequantize::lower(Lowering& lowering) const {
  Node node = lowering.node();
  const TensorView& bytes = node.inputs[0] =
      lowering.materialized(node.inputs[0], node.inputs[0].type);
  // Along the paired axis, even one byte has two elements.
  Dims strides = bytes.strides;
  if (paired_axis != unpaired) strides[paired_axis] = -1;
  node.result() = lowering.place(0, strides_in_order(node.result().dims, memory_order(strides)));
  if (scales == Presence::given) node.caching = Caching::forbidden;
  lowering.emit(std::move(node));
}

GlueKernel Dequantize::to_glue(const Region& region, Sizes sizes) const {
  constexpr std::int64_t threads = 256;
  constexpr std::int64_t pack = 8;
  const Node& node = region.head();
  const TensorView& y = node.result();
  const std::int64_t codes_in_byte = paired_axis == unpaired ? 1 : 2;
  const Dims order = memory_order(y.strides);
  WalkDigits digits;
  for (std::size_t i = order.size(); i-- > 0;) {
    if (y.dims[order[i]] > 1 || (i == 0 && digits.empty()))
      digits.push_back({static_cast<std::size_t>(order[i]), y.dims[order[i]]});
  }
  const std::size_t axis = paired_axis == unpaired ? digits[0].axis : paired_axis;
  const bool shares_factors = node.inputs.size() == 1 || block[axis] % pack == 0;
  const bool by_pack = shares_factors && is_half(to) && codes_in_byte * bits_of(code) == 8 &&
                       digits[0].axis == axis && moves_packs(y, axis, pack) &&
                       moves_packs(node.inputs[0], axis, pack / codes_in_byte);
  if (by_pack) digits[0] = {axis, digits[0].count / pack, pack};

  ProblemWriter problem("dequantize.cu", sizes);
  problem.alias("Order", problem.writer().walk(y.dims.size(), digits));
  std::vector<std::string> blocks;
  for (const std::int64_t size : block) blocks.push_back(cat(size));
  problem.alias("Block", cat("Blocks<", join(blocks), ">"));
  problem.constant("axis", static_cast<std::int64_t>(axis));
  problem.constant("width", by_pack ? pack : 1);
  problem.constant("codes_in_byte", codes_in_byte);
  describe(problem, node.inputs, 0);
  problem.output("y", y);
  return problem.call("dequantize").finish(divide_up(walk_length(digits), threads), threads);
}

Value decoded(Graph& graph, const Codes& codes) {
  if (codes.bytes.dims().empty())
    return graph.reshape(decoded(graph, {graph.reshape(codes.bytes, {1}), codes.type}), {});
  const DataType to = codes.type == DataType::fp8_e8m0   ? f32
                      : codes.type == DataType::fp4_e2m1 ? DataType::fp8_e4m3
                                                         : DataType::int8;
  return NodeDraft(graph, "decode", {codes.bytes}, Takes::bytes)
      .commit(decoding(codes, to), {dims_of(graph, codes), to});
}

Value add_dequantize(Graph& graph, const Codes& codes, const BlockFactors& factors, DataType to) {
  const Dims dims = dims_of(graph, codes);
  const Named named{codes.bytes.name(), dims};
  check_code_type("dequantize", named, codes.type);
  const Dims blocks = blocks_in("dequantize", named, factors.block);
  std::vector<Value> operands{factors.scales};
  Dequantize op = decoding(codes, to);
  op.scales = Presence::given;
  op.zero_points = add_operand(operands, factors.zero_points);
  std::copy(factors.block.begin(), factors.block.end(), op.block.end() - factors.block.size());

  NodeDraft given(graph, "dequantize", operands, Takes::convertible);
  for (const Named& factor : given.all_named()) {
    bool fits = factor.dims.size() <= blocks.size();
    for (std::size_t i = 1; fits && i <= factor.dims.size(); ++i) {
      const std::int64_t size = factor.dims[factor.dims.size() - i];
      fits = size == 1 || size == blocks[blocks.size() - i];
    }
    if (!fits) {
      invalid("dequantize: ", named, " has ", blocks, " blocks of ", factors.block, ", so ", factor,
              " needs those sizes, or 1 in place of any.");
    }
  }
  check_room(given.graph(), "dequantize", 3);
  for (Value& operand : operands) {
    Dims full = operand.dims();
    while (full.size() < dims.size()) full = inserted(full, 0, 1);
    operand = graph.reshape(operand, full);
  }
  operands.insert(operands.begin(), codes.bytes);
  return NodeDraft(graph, "dequantize", operands, Takes::bytes).commit(op, {dims, to});
}

}  // namespace detail

Value Graph::dequantize(const Value& codes, const Value& scales, const Dims& block,
                        const std::optional<Value>& zero_points) {
  const detail::NodeDraft draft(*this, "dequantize", {codes}, detail::Takes::convertible);
  const detail::GraphValue& given = data_->values[detail::Access::id(codes)];
  const detail::TensorView& elements = draft.operand(0).view;
  const detail::Codes source =
      given.coding && given.kind == detail::ValueKind::input
          ? detail::Codes{codes, given.coding->type, given.coding->paired_axis}
          : detail::Codes{detail::value_of(*data_, elements.buffer), elements.type};
  return detail::add_dequantize(*this, source, {scales, block, zero_points}, data_->type);
}

}  // namespace cudnnkit
