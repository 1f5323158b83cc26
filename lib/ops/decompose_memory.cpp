// Between the memory of a tensor of the builders and its elements.
#include <algorithm>

#include "backend/tensor_memory.hpp"
#include "backend/tensor_state.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "graph/node_draft.hpp"
#include "ops/decomposition.hpp"
#include "ops/dequantize.hpp"
#include "ops/encode.hpp"
#include "ops/ragged.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Tensor;

// Its sizes, with each vector counted as its elements.
Dims element_dims(const Tensor& tensor) {
  Dims dims = tensor.dims();
  dims[state_of(tensor).vector_axis] *= state_of(tensor).vector_count;
  return dims;
}

// A tile of 128 rows by 4 columns lies as [32 rows, 4 quarters, 4 columns], and the tiles lie row
// by row. One swap of axes goes either way.
Value retiled(Graph& graph, const Value& x, const Tensor& tensor, Ragged::Direction direction) {
  const Dims order = memory_order(tensor.strides());
  const Dims dims = permuted(tensor.dims(), order);
  const std::int64_t across = dims[dims.size() - 1] / 4;
  const Dims parts = direction == Ragged::Direction::read ? Dims{-1, across, 32, 4, 4}
                                                          : Dims{-1, 4, 32, across, 4};
  const Value swapped =
      graph.transpose(graph.reshape(graph.transpose(x, order), parts), {0, 3, 2, 1, 4});
  return graph.transpose(graph.reshape(swapped, dims), inverse_of(order));
}

Value add_ragged(Graph& graph, Ragged::Direction direction, const Tensor& tensor, const Value& x,
                 const Value& offsets) {
  Ragged op;
  op.direction = direction;
  op.strides = tensor.strides();
  op.unit = state_of(tensor).ragged_unit;
  const bool reads = direction == Ragged::Direction::read;
  if (!reads) op.output = static_cast<std::int64_t>(data_of(graph).values.size());
  return NodeDraft(graph, "ragged", {x, graph.reshape(offsets, {-1})}, Takes::convertible)
      .commit(op, ResultSpec{reads ? tensor.dims() : memory_of(tensor).dims});
}

}  // namespace

// The builders' size rules count vectors. They hold for the elements too only in these cases.
void Decomposition::check_vectors() const {
  std::vector<Tensor> tensors = operation_->inputs();
  tensors.insert(tensors.end(), operation_->outputs().begin(), operation_->outputs().end());
  const auto is_vectorized = [](const Tensor& tensor) { return state_of(tensor).vector_count > 1; };
  if (std::none_of(tensors.begin(), tensors.end(), is_vectorized)) return;
  const std::optional<OperationKind> kind = operation_->kind();
  const auto fits = [&](const Tensor& tensor) {
    if (is_vectorized(tensor) && state_of(tensor).vector_axis != 1) return false;
    return state_of(tensor).vector_count == state_of(tensors[0]).vector_count ||
           (kind == OperationKind::conv && is_same(tensor, result())) ||
           (kind == OperationKind::pointwise && !is_vectorized(tensor) &&
            element_count(tensor.dims()) == 1 && !is_same(tensor, result()));
  };
  if ((kind != OperationKind::conv && kind != OperationKind::pointwise &&
       kind != OperationKind::pool) ||
      !std::all_of(tensors.begin(), tensors.end(), fits))
    refuse(
        "has vectors, but is no convolution, pooling or pointwise operation on equal vectors of "
        "channels");
}

Value Decomposition::from_memory(const Tensor& tensor, Value memory) {
  const TensorState& state = state_of(tensor);
  if (tensor.ragged_offsets() != nullptr)
    memory = add_ragged(graph_, Ragged::Direction::read, tensor, memory,
                        stored(*tensor.ragged_offsets()));
  if (state.vector_count > 1) memory = graph_.reshape(memory, element_dims(tensor));
  if (state.reordering != backend::Reordering::none)
    memory = retiled(graph_, memory, tensor, Ragged::Direction::read);
  return is_coded(tensor.type()) ? decoded(graph_, {memory, tensor.type(), paired_axis(tensor)})
                                 : memory;
}

Value Decomposition::to_memory(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  Value x = stored(tensor);
  if (is_coded(tensor.type())) x = encoded(graph_, x, tensor.type(), paired_axis(tensor));
  if (state.reordering != backend::Reordering::none)
    x = retiled(graph_, x, tensor, Ragged::Direction::write);
  if (state.vector_count > 1) x = graph_.reshape(x, memory_of(tensor).dims);
  if (tensor.ragged_offsets() == nullptr) return x;
  return add_ragged(graph_, Ragged::Direction::write, tensor, x, stored(*tensor.ragged_offsets()));
}

Value Decomposition::stored(const Tensor& tensor) {
  if (tensor.number()) return graph_.literal(rounded(tensor.type(), *tensor.number()));
  if (const OptionalTensor& source = state_of(tensor).transpose_of)
    return graph_.transpose(stored(*source));
  const void* const identity = identity_of(tensor);
  if (values_.count(identity) == 0)
    values_.emplace(identity, from_memory(tensor, memories_.at(identity)));
  const Value& known = values_.at(identity);
  // A scalar holds any double, and takes the type of the arithmetic that it meets.
  const bool rounds = tensor.residence() == backend::Residence::by_value && tensor.type() != f64 &&
                      tensor.type() != compute_type_;
  return rounds ? graph_.cast(known, tensor.type()) : known;
}

Value Decomposition::number_or_value(const Tensor& tensor) {
  const Value given = stored(tensor);
  if (compute_type(compute_type_) == f64)
    return given.type() == f64 ? given : graph_.cast(given, f64);
  return is_real(given.type()) ? given : graph_.cast(given, compute_type(given.type()));
}

Value Decomposition::value(const Tensor& tensor) {
  const Value given = number_or_value(tensor);
  const Dims dims = element_dims(tensor);
  return given.dims() == dims ? given : graph_.reshape(given, dims);
}

void Decomposition::define(const Tensor& tensor, const Value& value) {
  const Dims dims = element_dims(tensor);
  values_[identity_of(tensor)] =
      graph_.cast(value.dims() == dims ? value : graph_.reshape(value, dims), tensor.type());
}

void Decomposition::add(const backend::BlockScaleBuilder& scaling) {
  const Tensor& x = scaling.x_;
  const Dims blocks = blocks_in("block scaling", {x.name(), x.dims()}, scaling.block_);
  const Dims& padded = scaling.scales_.dims();
  if (scaling.kind_ == OperationKind::quantize) {
    const Quantized made =
        graph_.quantize(value(x), scaling.block_, result().type(), scaling.scales_.type());
    values_[identity_of(result())] = made.codes;
    Dims after = padded;
    for (std::size_t axis = 0; axis < after.size(); ++axis) after[axis] -= blocks[axis];
    return define(scaling.scales_, padded == blocks
                                       ? made.scales
                                       : graph_.pad(made.scales, filled(after.size(), 0), after));
  }
  Value scales = stored(scaling.scales_);
  for (std::size_t axis = 0; axis < blocks.size(); ++axis) {
    if (padded[axis] > blocks[axis])
      scales = graph_.slice(scales, static_cast<std::int64_t>(axis), 0, blocks[axis]);
  }
  // Codes of 4 bits are read where they lie.
  const auto memory = memories_.find(identity_of(x));
  const auto other_codes = [&] {
    const Value numbers = stored(x);
    return Codes{numbers, numbers.type()};
  };
  const Codes codes = memory != memories_.end() && paired_axis(x)
                          ? Codes{memory->second, x.type(), paired_axis(x)}
                          : other_codes();
  const DataType type = result().type();
  define(result(),
         add_dequantize(graph_, codes, {scales, scaling.block_}, is_real(type) ? type : f32));
}

}  // namespace cudnnkit::detail
