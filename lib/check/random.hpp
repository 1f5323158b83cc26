#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace cudnnkit::detail {

// Gives the same numbers for a seed with every standard library, which its distributions do not.
class Random {
 public:
  // Streams of one seed are unrelated.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) {
    std::seed_seq words{seed, seed >> 32, stream};
    engine_.seed(words);
  }

  // In [0, 1).
  double unit() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  // Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<std::int64_t>(choices.size()) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace cudnnkit::detail
