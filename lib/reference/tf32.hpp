#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace cudnnkit::detail {

// To 10 mantissa bits, and toward zero where the nearest would overflow.
inline float round_to_tf32(float number) {
  if (!std::isfinite(number)) return number;
  constexpr std::uint32_t dropped = 0x1fff;
  constexpr std::uint32_t exponent = 0x7f800000;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &number, sizeof bits);
  const std::uint32_t nearest = (bits + dropped / 2 + 1) & ~dropped;
  bits = (nearest & exponent) == exponent ? bits & ~dropped : nearest;
  std::memcpy(&number, &bits, sizeof bits);
  return number;
}

}  // namespace cudnnkit::detail
