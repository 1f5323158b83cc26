#include "graph/refs.hpp"

#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

Ref new_temporary(Buffers& buffers, std::string name, DataType type, const Dims& dims,
                  const Dims& strides) {
  const std::size_t bytes = static_cast<std::size_t>(span(dims, strides)) * size_of(type);
  buffers.push_back({std::move(name), Role::temporary, bytes});
  return {buffers.size() - 1, Role::temporary, type, workspace_alignment, 0, dims, strides};
}

Ref new_literal(Buffers& buffers, double value) {
  buffers.push_back({cat(value), Role::literal});
  buffers.back().value = value;
  return {buffers.size() - 1, Role::literal, f32, useful_alignment, 0, {}, {}};
}

std::optional<Ref> reshaped(const Ref& ref, const Dims& dims) {
  const std::optional<Dims> strides = ref.role == Role::scalar || ref.role == Role::literal
                                          ? filled(dims.size(), 0)
                                          : reshaped_strides(ref.dims, ref.strides, dims);
  if (!strides) return std::nullopt;
  Ref out = ref;
  out.dims = dims;
  out.strides = *strides;
  return out;
}

Ref permuted(const Ref& ref, const Dims& order) {
  Ref out = ref;
  out.dims = permuted(ref.dims, order);
  out.strides = permuted(ref.strides, order);
  return out;
}

Ref sliced(const Ref& ref, std::size_t axis, std::int64_t begin, std::int64_t size,
           std::int64_t step) {
  Ref out = ref;
  out.offset += begin * ref.strides[axis];
  out.dims[axis] = size;
  out.strides[axis] *= step;
  return out;
}

Ref broadcast(const Ref& ref, const Dims& dims) {
  Ref out = ref;
  out.dims = dims;
  out.strides = broadcast_strides(ref.dims, ref.strides, dims);
  return out;
}

Ref without_repeats(const Ref& ref, std::size_t axes) {
  Ref out = ref;
  for (std::size_t axis = 0; axis < ref.dims.size() && axis < axes; ++axis) {
    if (ref.strides[axis] == 0 && ref.dims[axis] > 1) out.dims[axis] = 1;
  }
  return out;
}

bool has_layout(const Ref& ref, const Layout& layout) {
  return same_places(ref.dims, ref.strides, layout.strides(ref.dims));
}

Layout conv_layout_of(const Ref& ref) {
  return ref.dims[1] > 1 && ref.strides[1] == 1 && !has_layout(ref, packed) ? channels_last
                                                                            : packed;
}

Op pointwise_op(const Pointwise& op, std::vector<Ref> inputs, const Ref& output) {
  DataType arithmetic = compute_type(output.type);
  for (const Ref& input : inputs) {
    if (in_memory(input.role)) arithmetic = common_type(arithmetic, input.type);
  }
  for (Ref& input : inputs) {
    input = broadcast(input, output.dims);
    if (!in_memory(input.role)) input.type = arithmetic;
  }
  return {pointwise_of(op), std::move(inputs), output};
}

Task copy_task(const Ref& from, const Ref& to) {
  return {{pointwise_op(PointwiseMode::identity, {from}, to)}};
}

}  // namespace cudnnkit::detail
