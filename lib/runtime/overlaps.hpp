#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace cudnnkit::detail {

// The addresses from a bound tensor's first byte to its last.
struct Extent {
  std::size_t slot = 0;
  bool written = false;
  std::size_t bytes = 0;
  std::size_t begin = 0;
  std::size_t next_written = 0;  // Scratch for `for_each_overlap`.
};

// Calls `visit(a, b)` once for each two extents that meet, if at least one is written. It looks at
// no other pair, and allocates nothing. The extents are left in the order of their addresses.
template <class Visit>
void for_each_overlap(std::vector<Extent>& extents, const Visit& visit) {
  std::sort(extents.begin(), extents.end(),
            [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
  for (std::size_t i = extents.size(), next = i; i-- > 0;) {
    extents[i].next_written = next;
    if (extents[i].written) next = i;
  }
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const Extent& first = extents[i];
    const auto after = [&](std::size_t j) {
      return first.written ? j + 1 : extents[j].next_written;
    };
    for (std::size_t j = after(i);
         j < extents.size() && extents[j].begin - first.begin < first.bytes; j = after(j)) {
      visit(first, extents[j]);
    }
  }
}

}  // namespace cudnnkit::detail
