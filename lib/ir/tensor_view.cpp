#include "ir/tensor_view.hpp"

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

const std::vector<std::string>& names_of(Role) {
  static const auto& names = list_names("user constant temporary cached scalar literal position");
  return names;
}

TensorView new_temporary(Buffers& buffers, std::string name, DataType type, const Dims& dims,
                         const Dims& strides) {
  const std::size_t bytes = static_cast<std::size_t>(span(dims, strides)) * size_of(type);
  buffers.push_back({std::move(name), Role::temporary, bytes});
  return {buffers.size() - 1, Role::temporary, type, workspace_alignment, 0, dims, strides};
}

TensorView new_cached(Buffers& buffers, std::string name, DataType type, const Dims& dims,
                      const Dims& strides) {
  TensorView view = new_temporary(buffers, std::move(name), type, dims, strides);
  view.role = buffers.back().role = Role::cached;
  return view;
}

TensorView new_literal(Buffers& buffers, double value) {
  buffers.push_back({cat(value), Role::literal});
  buffers.back().value = value;
  buffers.back().untyped = true;
  return {buffers.size() - 1, Role::literal, f32, useful_alignment, 0, {}, {}};
}

TensorView new_position(Buffers& buffers, const Dims& dims, const Dims& strides) {
  buffers.push_back({"index", Role::position});
  return {buffers.size() - 1, Role::position, f32, useful_alignment, 0, dims, strides};
}

std::size_t alignment_of(const TensorView& view) {
  return alignment_of(view.buffer_alignment |
                      static_cast<std::size_t>(view.offset) * size_of(view.type));
}

bool same_view(const TensorView& a, const TensorView& b) {
  return a.buffer == b.buffer && a.type == b.type && a.offset == b.offset && a.dims == b.dims &&
         same_places(a.dims, a.strides, b.strides);
}

std::optional<TensorView> reshaped(const TensorView& view, const Dims& dims) {
  const std::optional<Dims> strides = view.role == Role::scalar || view.role == Role::literal
                                          ? filled(dims.size(), 0)
                                          : reshaped_strides(view.dims, view.strides, dims);
  if (!strides) return std::nullopt;
  TensorView out = view;
  out.dims = dims;
  out.strides = *strides;
  return out;
}

TensorView permuted(const TensorView& view, const Dims& order) {
  TensorView out = view;
  out.dims = permuted(view.dims, order);
  out.strides = permuted(view.strides, order);
  return out;
}

TensorView sliced(const TensorView& view, std::size_t axis, std::int64_t begin, std::int64_t size,
                  std::int64_t step) {
  TensorView out = view;
  out.offset += begin * view.strides[axis];
  out.dims[axis] = size;
  out.strides[axis] *= step;
  return out;
}

TensorView broadcast(const TensorView& view, const Dims& dims) {
  TensorView out = view;
  out.dims = dims;
  out.strides = broadcast_strides(view.dims, view.strides, dims);
  return out;
}

TensorView without_repeats(const TensorView& view, std::size_t axes) {
  TensorView out = view;
  for (std::size_t axis = 0; axis < view.dims.size() && axis < axes; ++axis) {
    if (view.strides[axis] == 0 && view.dims[axis] > 1) out.dims[axis] = 1;
  }
  return out;
}

bool is_whole(const TensorView& view) {
  return in_memory(view.role) && without_repeats(view).dims == view.dims;
}

bool has_layout(const TensorView& view, const Layout& layout) {
  return same_places(view.dims, view.strides, layout.strides(view.dims));
}

Layout conv_layout_of(const TensorView& view) {
  return view.dims[1] > 1 && view.strides[1] == 1 && !has_layout(view, packed) ? channels_last
                                                                               : packed;
}

Dims strides_like(const TensorViews& views, const Dims& dims) {
  for (const TensorView& view : views) {
    if (view.dims == dims && is_whole(view))
      return strides_in_order(dims, memory_order(view.strides));
  }
  return packed.strides(dims);
}

}  // namespace cudnnkit::detail
