#include "core/strides.hpp"
#include "ops/packed_matmul.hpp"
#include "ops/pointwise.hpp"
#include "passes/dataflow.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {
namespace {

// Which half of the columns of a product [M, N] the view shows, row by row, if it shows one.
std::optional<std::int64_t> half_of(const TensorView& product, const TensorView& view) {
  const std::int64_t columns = product.dims[1] / 2;
  if (view.buffer != product.buffer || product.dims[1] % 2 != 0 ||
      element_count(view.dims) != product.dims[0] * columns)
    return std::nullopt;
  const std::optional<TensorView> matrix = reshaped(view, {product.dims[0], columns});
  for (const std::int64_t half : {0, 1}) {
    if (matrix && same_view(*matrix, sliced(product, 1, half * columns, columns))) return half;
  }
  return std::nullopt;
}

// The matmul with the gate in it, if the gate is the activation of one half times the other.
std::optional<Node> with_gate(const Node& gate, std::size_t operand, const Dataflow& flow,
                              const PassContext& context) {
  const TensorView& other = gate.inputs[1 - operand];
  const Node* const activation = flow.writer_of(gate.inputs[operand]);
  const Node* const matmul = flow.writer_of(other);
  const auto* const function = activation != nullptr ? activation->as<Elementwise>() : nullptr;
  if (function == nullptr || matmul == nullptr || activation->inputs.size() != 1 ||
      !is_plain(*activation, function->function.mode()) ||
      !same_view(activation->result(), gate.inputs[operand]) ||
      flow.reader_of(activation->result()) == nullptr || flow.readers(other.buffer).size() != 2 ||
      other.type != f32 || activation->result().type != f32 || arithmetic_of(gate) != f32)
    return std::nullopt;
  std::optional<Node> node =
      matmul->as<PackedMatmul>() != nullptr ? *matmul
      : context.policy.sizes() == Sizes::fixed && context.policy.pinned().empty()
          ? as_few_rows(*matmul, context.policy, context.card)
          : std::nullopt;
  if (!node || node->get<PackedMatmul>().gate == Presence::given) return std::nullopt;
  const Dims dims{node->result().dims[0], node->result().dims[1] / 2};
  const std::optional<std::int64_t> half = half_of(node->result(), activation->inputs[0]);
  if (!half || half_of(node->result(), other) != 1 - *half || !reshaped(gate.result(), dims))
    return std::nullopt;
  auto& op = node->edit<PackedMatmul>();
  op.gate = Presence::given;
  op.activation = function->function.mode();
  op.activated_half = *half;
  node->result() = reshaped(gate.result(), dims).value();
  node->may_round_to = gate.may_round_to;
  return node;
}

}  // namespace

void join_gates(Ir& ir, const PassContext& context) {
  const Dataflow flow(ir.nodes);
  for (Node& node : ir.nodes) {
    for (std::size_t operand = 0;
         operand < 2 && is_plain(node, PointwiseMode::mul) && node.kernel_group == 0; ++operand) {
      if (std::optional<Node> joined = with_gate(node, operand, flow, context))
        node = std::move(*joined);
    }
  }
  prune(ir);
}

}  // namespace cudnnkit::detail
