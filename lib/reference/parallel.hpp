#pragma once

#include <cstdint>
#include <functional>

namespace cudnnkit::detail {

// Calls `work(begin, end)` on ranges that together cover [0, count), from several threads if there
// is enough to do. `terms_each` is about how many numbers one item reads.
void in_parallel(std::int64_t count, double terms_each,
                 const std::function<void(std::int64_t begin, std::int64_t end)>& work);

}  // namespace cudnnkit::detail
