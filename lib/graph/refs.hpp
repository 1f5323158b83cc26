#pragma once

#include <cudnnkit/layout.hpp>
#include <optional>
#include <string>

#include "graph/task.hpp"

// Making windows, and showing them in other ways. Nothing here moves data.
namespace cudnnkit::detail {

// A new temporary, with no place in the workspace yet.
Ref new_temporary(Buffers& buffers, std::string name, DataType type, const Dims& dims,
                  const Dims& strides);
Ref new_literal(Buffers& buffers, double value);

std::optional<Ref> reshaped(const Ref& ref, const Dims& dims);
Ref permuted(const Ref& ref, const Dims& order);
Ref sliced(const Ref& ref, std::size_t axis, std::int64_t begin, std::int64_t size,
           std::int64_t step = 1);
Ref broadcast(const Ref& ref, const Dims& dims);
// With size 1 along each of the first `axes` axes that only repeats.
Ref without_repeats(const Ref& ref, std::size_t axes = Dims::max_rank);

bool has_layout(const Ref& ref, const Layout& layout);
// Whether cuDNN reads a filter in this layout rightly.
inline bool is_filter_layout(const Ref& w) {
  return has_layout(w, packed) || has_layout(w, channels_last);
}
// channels_last if the channels vary fastest and the window is not also packed; else packed.
Layout conv_layout_of(const Ref& ref);

// A pointwise operation, with its inputs broadcast to the output and numbers given their type.
Op pointwise_op(const Pointwise& op, std::vector<Ref> inputs, const Ref& output);
Task copy_task(const Ref& from, const Ref& to);

}  // namespace cudnnkit::detail
