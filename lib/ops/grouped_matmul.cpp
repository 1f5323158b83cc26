#include "ops/grouped_matmul.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/types.hpp"
#include "glue/block_product.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {
namespace {

// `rows` is how many an expert has on average.
BlockTiling tiling_for(Instructions instructions, std::int64_t rows) {
  if (rows <= 16) return {1, 4, 1, 1, 256, 2};
  if (rows <= 96 || instructions == Instructions::scalar) return {2, 2, 2, 2, 128, 2};
  return {2, 4, 4, 2, 64, 2};
}

TensorView as_one_expert(const TensorView& matrix) {
  return reshaped(matrix, {1, matrix.dims[0], matrix.dims[1]}).value();
}

Value add_grouped(Graph& graph, OperationKind direction, const Value& tokens, const Value& other,
                  const Value& starts) {
  GroupedMatmul op;
  op.direction = direction;
  const std::string& operation = name_of(direction);
  const NodeDraft data(graph, operation, {tokens, other}, Takes::convertible);
  NodeDraft given(graph, operation, {starts}, Takes::convertible);
  const Named first = data.named(0);
  const Named second = data.named(1);
  const std::int64_t experts = element_count(starts.dims());
  if (first.dims.size() != 2)
    invalid(operation, ": ", first, " needs rank 2: tokens and features.");
  if (!is_integer(given.operand(0).view.type) || experts == 0)
    invalid(operation, ": ", given.named(0),
            " must be an integer for each expert: its first token.");
  const std::int64_t columns = second.dims.empty() ? 1 : second.dims[second.dims.size() - 1];
  const Dims weights{experts, first.dims[1], columns};
  const Dims results{first.dims[0], columns};
  check_result(operation, second, op.is_forward() ? weights : results,
               cat(first, " and ", given.named(0)));
  if (std::max({experts, first.dims[0], first.dims[1], columns}) > max_int32 / 2)
    invalid(operation, ": a size of ", first, " or ", second, " is past the limit of 2^30 - 1.");
  check_size(operation, {"the result", op.is_forward() ? results : weights});
  check_room(given.graph(), operation, 2);
  return NodeDraft(graph, operation, {tokens, other, graph.reshape(starts, {experts})},
                   Takes::convertible)
      .commit(op, ResultSpec{op.is_forward() ? results : weights});
}

}  // namespace

void GroupedMatmul::lower(Lowering& lowering) const {
  Node node = lowering.node();
  for (TensorView& input : node.inputs) input = lowering.materialized(input, input.type);
  node.edit<GroupedMatmul>().instructions = instructions_for(node.inputs[0].type, lowering.card());
  node.result() = lowering.place(0, packed.strides(node.result().dims));
  lowering.emit(std::move(node));
}

GlueKernel GroupedMatmul::to_glue(const Region& region, Sizes sizes) const {
  const Node& node = region.head();
  const std::int64_t tokens = node.inputs[0].dims[0];
  const std::int64_t experts = node.inputs[2].dims[0];
  // Each product is a [E, rows, terms] by the transpose of b [E, columns, terms].
  const Dims swap{0, 2, 1};
  const TensorView a =
      is_forward() ? as_one_expert(node.inputs[0]) : permuted(as_one_expert(node.inputs[0]), swap);
  const TensorView b =
      permuted(is_forward() ? node.inputs[1] : as_one_expert(node.inputs[1]), swap);
  const TensorView y = is_forward() ? as_one_expert(node.result()) : node.result();
  const BlockTiling tiling = tiling_for(instructions, is_forward() ? tokens / experts : y.dims[1]);

  ProblemWriter problem("grouped_matmul.cu", sizes);
  describe_block_product(problem, {a, is_forward() ? 2 : 1},
                         {b, is_forward() ? std::nullopt : std::optional<std::size_t>(1)}, tiling,
                         instructions);
  problem.flag("has_whole_steps", false);
  problem.flag("is_forward", is_forward());
  problem.size("experts", experts);
  problem.size("tokens", tokens);
  problem.size("features", node.inputs[0].dims[1]);
  problem.size("columns", y.dims[2]);
  problem.input("starts", &node.inputs[2]);
  problem.output("y", y);
  // Each expert may end in a part of a tile, and so may the tokens before the first.
  const std::int64_t row_tiles = is_forward()
                                     ? tokens / tiling.rows() + std::min(experts + 1, tokens)
                                     : experts * divide_up(y.dims[1], tiling.rows());
  return problem.call("grouped_matmul")
      .finish(row_tiles * divide_up(y.dims[2], tiling.columns()), tiling.threads());
}

}  // namespace detail

Value Graph::grouped_matmul(const Value& tokens, const Value& weights, const Value& starts) {
  return detail::add_grouped(*this, OperationKind::grouped_matmul, tokens, weights, starts);
}

Value Graph::grouped_matmul_backward(const Value& dy, const Value& tokens, const Value& starts) {
  return detail::add_grouped(*this, OperationKind::grouped_matmul_backward, tokens, dy, starts);
}

}  // namespace cudnnkit
