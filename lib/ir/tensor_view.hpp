#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/layout.hpp>
#include <optional>
#include <string>
#include <vector>

// Buffers, and the strided views of them that operations read and write. Nothing here moves data.
namespace cudnnkit::detail {

using BufferId = std::size_t;

enum class Role {
  user,       // An input or output, bound at each run.
  constant,   // An input that may have been loaded.
  temporary,  // In the workspace.
  cached,     // Computed from constants alone, so once if they are loaded.
  scalar,     // A number bound at each run. Its strides are all 0.
  literal,    // The number `Buffer::value`. Its strides are all 0.
  position,   // No memory: each element equals its own offset.
};
const std::vector<std::string>& names_of(Role);

inline bool in_memory(Role role) { return role < Role::scalar; }
inline bool is_bound(Role role) {
  return role == Role::user || role == Role::constant || role == Role::scalar;
}
// Whether it holds the same from one run to the next.
inline bool is_fixed(Role role) {
  return role == Role::constant || role == Role::cached || role == Role::literal ||
         role == Role::position;
}

// Whether a plan may have cached buffers. They count toward a workspace cap.
enum class Caching { allowed, forbidden };

// Marks the weights or the bias that a scale was folded into. Only their values can tell whether
// f16 still holds them, so they are looked at when they are loaded.
struct Fold {
  BufferId product = 0;  // Its result in the user's graph.
  // Of the weights, whose channels must not vanish. A bias must only not overflow.
  std::optional<std::size_t> channel_axis;
};

struct Buffer {
  std::string name;
  Role role = Role::temporary;
  std::size_t bytes = 0;
  // If it is bound: the position of its value in the user's graph.
  BufferId binding = 0;
  // In bytes, from the start of the workspace or of the cached constants. Set by `assign_memory`.
  std::size_t offset = 0;
  double value = 0;
  // It came from numbers alone, and so takes the type of what it meets. Read by `assign_types`.
  bool untyped = false;
  // It is a fraction that came from integers. It is held in f64, but takes the type of a real
  // tensor that it meets.
  bool weak = false;
  // The user cast it to its type, so Intermediates::narrow does not round it for a product.
  bool was_cast = false;
  std::optional<Fold> fold{};
};
using Buffers = std::vector<Buffer>;

// The offset and the strides are in elements.
struct TensorView {
  BufferId buffer = 0;
  Role role = Role::temporary;
  DataType type = f32;
  std::size_t buffer_alignment = 0;  // Of the buffer's first byte.
  std::int64_t offset = 0;
  Dims dims;
  Dims strides;
};
using TensorViews = std::vector<TensorView>;

// Each adds a buffer, and returns the view of all of it.
TensorView new_temporary(Buffers& buffers, std::string name, DataType type, const Dims& dims,
                         const Dims& strides);
TensorView new_cached(Buffers& buffers, std::string name, DataType type, const Dims& dims,
                      const Dims& strides);
TensorView new_literal(Buffers& buffers, double value);
TensorView new_position(Buffers& buffers, const Dims& dims, const Dims& strides);

// Of the view's first element, up to what is useful.
std::size_t alignment_of(const TensorView& view);
bool same_view(const TensorView& a, const TensorView& b);

// Empty if no strides show the elements under these sizes.
std::optional<TensorView> reshaped(const TensorView& view, const Dims& dims);
TensorView permuted(const TensorView& view, const Dims& order);
TensorView sliced(const TensorView& view, std::size_t axis, std::int64_t begin, std::int64_t size,
                  std::int64_t step = 1);
TensorView broadcast(const TensorView& view, const Dims& dims);
// With size 1 along each of the first `axes` axes that only repeats.
TensorView without_repeats(const TensorView& view, std::size_t axes = Dims::max_rank);
// Whether it is in memory and repeats along no axis.
bool is_whole(const TensorView& view);

bool has_layout(const TensorView& view, const Layout& layout);
// Whether cuDNN reads a filter in this layout rightly.
inline bool is_filter_layout(const TensorView& w) {
  return has_layout(w, packed) || has_layout(w, channels_last);
}
// channels_last if the channels vary fastest and the view is not also packed; else packed.
Layout conv_layout_of(const TensorView& view);
// Dense strides for `dims`, in the axis order of the first of `views` that is whole and that size.
Dims strides_like(const TensorViews& views, const Dims& dims);

}  // namespace cudnnkit::detail
