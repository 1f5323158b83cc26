#pragma once

#include <cudnnkit/graph.hpp>

namespace cudnnkit::detail {

// Where an index points along an axis, or `size` if `extent` elements do not fit there.
inline std::int64_t place_of(OutOfRange rule, double index, std::int64_t size,
                             std::int64_t extent = 1) {
  if (rule == OutOfRange::from_end && index < 0) index += static_cast<double>(size);
  return index >= 0 && index <= static_cast<double>(size - extent)
             ? static_cast<std::int64_t>(index)
             : size;
}

}  // namespace cudnnkit::detail
