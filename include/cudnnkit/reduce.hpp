#pragma once

namespace cudnnkit {

/// How a reduction combines elements. Only a sum is defined over no elements.
enum class ReduceMode { sum, mean, min, max };

}  // namespace cudnnkit
