#pragma once

#include <cstdint>

#include "core/numbers.hpp"

namespace cudnnkit::detail {

// Output n of SplitMix64, whose state starts as the seed put through its output function.
inline std::uint64_t drawn_bits(Exact seed, std::int64_t element) {
  const auto output = [](std::uint64_t state) {
    state ^= state >> 30;
    state *= 0xbf58476d1ce4e5b9;
    state ^= state >> 27;
    state *= 0x94d049bb133111eb;
    return state ^ (state >> 31);
  };
  const std::uint64_t start = output(static_cast<std::uint64_t>(static_cast<std::int64_t>(seed)));
  return output(start + static_cast<std::uint64_t>(element + 1) * 0x9e3779b97f4a7c15);
}

// An element survives if its top 53 bits, as a fraction, reach the probability.
inline bool survives_dropout(Exact seed, std::int64_t element, double probability) {
  return (drawn_bits(seed, element) >> 11) >= static_cast<std::uint64_t>(probability * 0x1p53);
}

}  // namespace cudnnkit::detail
