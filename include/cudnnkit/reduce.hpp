#pragma once

namespace cudnnkit {

/// How a reduction combines elements. Over no elements a sum is 0, a min +inf and a max -inf,
/// and a mean is refused.
enum class ReduceMode { sum, mean, min, max };

}  // namespace cudnnkit
