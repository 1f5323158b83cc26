#include "cublas/form.hpp"

#include <utility>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {
namespace {

TensorView flipped(const TensorView& matrix) { return permuted(matrix, {0, 2, 1}); }

std::optional<CublasMatrix> column_major(const TensorView& view) {
  const std::int64_t rows = view.dims[1];
  const std::int64_t columns = view.dims[2];
  const std::int64_t stride = columns == 1 ? rows : view.strides[2];
  if ((rows > 1 && view.strides[1] != 1) || stride < rows || !in_memory(view.role) ||
      span(view.dims, view.strides) > max_int32)
    return std::nullopt;
  return CublasMatrix{view, CublasMatrix::Use::as_is, rows, columns, stride};
}

std::optional<CublasMatrix> operand(const TensorView& view) {
  if (auto matrix = column_major(view)) return matrix;
  std::optional<CublasMatrix> matrix = column_major(flipped(view));
  if (matrix) matrix->use = CublasMatrix::Use::transposed;
  return matrix;
}

// Some kernels apply the GELU in a second pass, so the sum must be allowed to round.
bool ends_in_gelu(const Region& region) {
  if (region.nodes.size() != 3) return false;
  const Node& sum = region.nodes[1];
  const Node& last = region.nodes[2];
  return is_plain(last, PointwiseMode::gelu_tanh) && producer_of(region, 2, last.inputs[0]) == 1 &&
         !region.stores(sum.result()) && is_half(last.result().type) &&
         sum.may_round_to == last.result().type;
}

// What the region adds to its product, if it does nothing else but that GELU.
std::optional<TensorView> lone_addend(const Region& region) {
  if ((region.nodes.size() != 2 && !ends_in_gelu(region)) ||
      !is_plain(region.nodes[1], PointwiseMode::add) || region.stores(region.head().result()) ||
      rounds_on_the_way(region))
    return std::nullopt;
  const TensorViews& terms = region.nodes[1].inputs;
  const TensorView& addend = terms[producer_of(region, 1, terms[0]) ? 1 : 0];
  if (producer_of(region, 1, addend) || !in_memory(addend.role)) return std::nullopt;
  return addend;
}

// A whole tensor is none, since it may be the memory of the result.
bool is_row_bias(const TensorView& addend, DataType type) {
  return without_repeats(addend).dims == Dims{1, addend.dims[1], 1} && addend.strides[1] == 1 &&
         !is_whole(addend) && addend.type == type && alignment_of(addend) >= useful_alignment;
}

}  // namespace

TensorViews CublasForm::tensors() const {
  TensorViews views{left.view, right.view, result.view};
  if (bias) views.push_back(*bias);
  return views;
}

std::optional<CublasForm> cublas_form(const Region& region) {
  const Node& head = region.head();
  if (region.kind() != OperationKind::matmul || head.inputs.size() != 2) return std::nullopt;
  TensorView a = head.inputs[0];
  TensorView b = head.inputs[1];
  TensorView c = region.result();
  std::optional<TensorView> bias = lone_addend(region);
  const bool has_rank_3 = a.dims.size() == 3 && b.dims.size() == 3 && c.dims.size() == 3;
  if (!has_rank_3 || c.dims[0] > most_cublas_batches || (!bias && !is_unfused(region)) ||
      !is_real(a.type) || !is_result_type(a.type, c.type))
    return std::nullopt;
  // A row-major result is the column-major (a b)' = b' a'.
  if (column_major(flipped(c))) {
    a = flipped(std::exchange(b, flipped(a)));
    c = flipped(c);
    if (bias) bias = flipped(*bias);
  }
  const std::optional<CublasMatrix> left = operand(a);
  const std::optional<CublasMatrix> right = operand(b);
  const std::optional<CublasMatrix> result = column_major(c);
  if (!left || !right || !result ||
      (bias && (c.type != a.type || a.type == f64 || !is_row_bias(*bias, a.type))))
    return std::nullopt;
  return CublasForm{
      *left, *right, *result, bias,
      ends_in_gelu(region) ? CublasForm::Activation::gelu_tanh : CublasForm::Activation::none};
}

}  // namespace cudnnkit::detail
