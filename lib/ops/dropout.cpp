#include "ops/dropout.hpp"

#include "core/text.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/pointwise.hpp"
#include "ops/whole_numbers.hpp"

namespace cudnnkit {

namespace detail {

Node DropoutMask::node(Buffers& buffers, const TensorView& seed, const Dims& strides,
                       std::int64_t first, const TensorView& result) const {
  const TensorView positions = new_position(buffers, result.dims, strides);
  Node made = pointwise_node(PointwiseMode::identity,
                             {seed, positions, new_literal(buffers, static_cast<double>(first))},
                             result, Numbers::whole);
  made.op = clone();
  return made;
}

void DropoutMask::lower(Lowering& lowering) const {
  const Dims strides = packed.strides(lowering.node().result().dims);
  lowering.emit(
      node(lowering.buffers(), lowering.node().inputs[0], strides, 0, lowering.place(0, strides)));
}

void check_dropout(const NodeDraft& draft, double probability, std::size_t seed) {
  check_dropout_probability(draft.operation(), probability);
  if (element_count(draft.named(seed).dims) != 1)
    invalid(draft.operation(), ": the seed, ", draft.named(seed), ", must be one number.");
}

Value as_seed(Graph& graph, const Value& seed) {
  ScalarRule rule;
  rule.highest = std::numeric_limits<std::uint64_t>::max();
  rule.purpose = "is the seed of a dropout";

  return graph.cast(graph.reshape(without_loss(graph, seed, rule), {}), DataType::int64);
}

Value add_draw(Graph& graph, const DropoutMask& op, const Value& seed, const Dims& dims) {
  return NodeDraft(graph, "dropout", {seed}, Takes::convertible)
      .commit(op, {dims, op.result_type(0)});
}

}  // namespace detail

Value Graph::dropout(const Value& x, double probability, const Value& seed) {
  detail::NodeDraft draft(*this, "dropout", {x, seed}, detail::Takes::convertible);
  detail::check_dropout(draft, probability, 1);
  detail::check_room(draft.graph(), "dropout", 9);
  const Value number = detail::as_seed(*this, seed);
  const Value scaled = mul(x, literal(1 / (1 - probability)));
  const Value mask = detail::add_draw(*this, detail::DropoutMask(probability), number, x.dims());
  return pointwise(PointwiseMode::select, scaled, literal(0), mask);
}

}  // namespace cudnnkit
