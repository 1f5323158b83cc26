#include "backend/tensor_memory.hpp"

#include <algorithm>
#include <array>

#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Reordering;
using backend::Tensor;

// Tiles have 4 elements along the contiguous axis, and 128 along the other of the last two.
bool has_whole_tiles(const Tensor& tensor) {
  const Dims dims = permuted(tensor.dims(), memory_order(tensor.strides()));
  return is_dense(tensor.dims(), tensor.strides()) && dims[dims.size() - 1] % 4 == 0 &&
         dims[dims.size() - 2] % 128 == 0;
}

}  // namespace

bool is_plainly_strided(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  return bits_of(tensor.type()) >= 8 && tensor.ragged_offsets() == nullptr &&
         state.vector_count == 1 && state.reordering == Reordering::none;
}

std::optional<std::string> why_unreadable(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  const DataType type = tensor.type();
  const auto because = [&](const auto&... why) {
    return cat("only cuDNN reads ", named(tensor), ", ", why...);
  };
  if (is_opaque(type) && !is_coded(type)) return because("which has the type ", type);
  if (tensor.residence() == backend::Residence::virtual_tensor) return std::nullopt;
  const bool is_packed = bits_of(type) < 8;
  const bool is_reordered = state.reordering != Reordering::none;
  const std::array forms{is_packed, is_reordered, state.vector_count > 1,
                         tensor.ragged_offsets() != nullptr};
  if (std::count(forms.begin(), forms.end(), true) > 1)
    return because("which is more than one of ragged, vectorized, reordered and 4-bit");
  if (is_reordered && (state.reordering != Reordering::f8_128x4 || !has_whole_tiles(tensor)))
    return because("whose reordering is not documented");
  if (is_packed && !paired_axis(tensor)) return because("whose rows are not whole bytes");
  return std::nullopt;
}

Memory memory_of(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  Memory memory{tensor.type(), tensor.dims(), tensor.strides()};
  if (why_unreadable(tensor)) return memory;
  if (tensor.ragged_offsets() != nullptr) {
    std::int64_t sample = memory.strides[0];
    for (std::size_t axis = 1; axis < memory.dims.size(); ++axis)
      sample = std::max(sample, memory.dims[axis] * memory.strides[axis]);
    memory = {memory.type, {memory.dims[0] * sample}, {1}};
  } else if (state.vector_count > 1) {
    for (std::int64_t& stride : memory.strides) stride *= state.vector_count;
    memory.dims = inserted(memory.dims, state.vector_axis + 1, state.vector_count);
    memory.strides = inserted(memory.strides, state.vector_axis + 1, 1);
  }
  return is_coded(memory.type) ? as_bytes(memory) : memory;
}

std::optional<std::size_t> paired_axis(const Tensor& tensor) {
  return paired_axis(Memory{tensor.type(), tensor.dims(), tensor.strides()});
}

bool has_known_extent(const Tensor& tensor) {
  return is_plainly_strided(tensor) ||
         (tensor.ragged_offsets() == nullptr && !why_unreadable(tensor));
}

}  // namespace cudnnkit::detail
