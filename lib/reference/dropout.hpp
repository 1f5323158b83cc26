#pragma once

#include <cstdint>

#include "core/numbers.hpp"

namespace cudnnkit::detail {

// Element n survives if the top 53 bits of SplitMix64's output n, as a fraction, reach the
// probability. The generator's state starts as the seed put through its output function.
inline bool survives_dropout(Exact seed, std::int64_t element, double probability) {
  const auto output = [](std::uint64_t state) {
    state ^= state >> 30;
    state *= 0xbf58476d1ce4e5b9;
    state ^= state >> 27;
    state *= 0x94d049bb133111eb;
    return state ^ (state >> 31);
  };
  const std::uint64_t start = output(static_cast<std::uint64_t>(static_cast<std::int64_t>(seed)));
  const std::uint64_t bits =
      output(start + static_cast<std::uint64_t>(element + 1) * 0x9e3779b97f4a7c15);
  return (bits >> 11) >= static_cast<std::uint64_t>(probability * 0x1p53);
}

}  // namespace cudnnkit::detail
