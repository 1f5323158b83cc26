#include "ops/matmul.hpp"

#include <algorithm>

#include "core/types.hpp"
#include "driver/versions.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {

void Matmul::lower(Lowering& lowering) const {
  Node node = lowering.node();
  const Dims dims = node.result().dims;
  for (TensorView& input : node.inputs) {
    // The 8-bit engines are several times faster if the depth is contiguous in both operands.
    if (is_byte(input.type) && !before_ampere(lowering.card()))
      input = lowering.in_layout(input, &input == node.inputs.data() ? packed : transposed);
    Dims whole = dims;
    std::copy(input.dims.end() - 2, input.dims.end(), whole.end() - 2);
    input = broadcast(lowering.materialized(input, input.type), whole);
  }
  node.result() = lowering.place(0, packed.strides(dims));
  lowering.emit(std::move(node));
}

Refusal Matmul::unfit_for_cudnn(const Node& node) const {
  for (const TensorView& matrix : {node.inputs[0], node.inputs[1], node.result()}) {
    const auto contiguous = [&](std::size_t axis) {
      return matrix.dims[axis] == 1 || matrix.strides[axis] == 1;
    };
    if (!contiguous(1) && !contiguous(2)) return "a matrix is neither row- nor column-major";
  }
  return std::nullopt;
}

backend::Operation Matmul::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                    const std::vector<backend::Tensor>& outputs) const {
  return backend::MatmulBuilder(inputs[0], inputs[1], outputs[0]).build();
}

}  // namespace detail

Value Graph::matmul(const Value& a, const Value& b) {
  detail::NodeDraft draft(*this, "matmul", {a, b}, detail::Takes::convertible);
  const Dims dims = detail::matmul_result(draft.named(0), draft.named(1));
  return draft.commit(detail::Matmul{}, detail::ResultSpec{dims});
}

}  // namespace cudnnkit
