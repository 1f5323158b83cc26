#include "core/footprint.hpp"

#include <doctest/doctest.h>

#include <array>
#include <bitset>
#include <random>

#include "core/strides.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t arena_bytes = 1024;
const std::array<char, arena_bytes> arena{};

struct Window {
  std::size_t start;
  DataType type;
  Dims dims;
  Dims strides;

  Footprint footprint() const { return {&arena[start], type, dims, strides}; }

  std::bitset<arena_bytes> bytes() const {
    std::bitset<arena_bytes> used;
    for (std::int64_t i = 0; i < element_count(dims); ++i) {
      const std::size_t first = start + offset_of(index_at(i, dims), strides) * size_of(type);
      for (std::size_t byte = 0; byte < size_of(type); ++byte) used.set(first + byte);
    }
    return used;
  }
};

bool may_overlap(const Window& a, const Window& b) {
  return detail::may_overlap(a.footprint(), b.footprint());
}

TEST_CASE("neighbours and interleaved slices do not overlap") {
  const Window left{0, f32, {4, 4}, {8, 1}};
  CHECK_FALSE(may_overlap(left, {16, f32, {4, 4}, {8, 1}}));
  CHECK(may_overlap(left, {12, f32, {4, 4}, {8, 1}}));
  CHECK_FALSE(may_overlap({0, f32, {4}, {1}}, {16, f32, {4}, {1}}));
  CHECK_FALSE(may_overlap(left, {4, f32, {0, 4}, {8, 1}}));
}

TEST_CASE("tensors that share a byte are never called disjoint") {
  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  const auto any_window = [&] {
    const DataType type = below(2) == 0 ? f16 : f32;
    return Window{
        below(16) * size_of(type), type, {1 + below(4), 1 + below(4)}, {4 * below(5), below(4)}};
  };
  int shared = 0;
  int missed = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const Window a = any_window();
    const Window b = any_window();
    if ((a.bytes() & b.bytes()).none()) continue;
    ++shared;
    missed += !may_overlap(a, b);
  }
  CHECK(shared > 100);
  CHECK(missed == 0);
}

TEST_CASE("tensors coincide only element for element") {
  const Window rows{0, f32, {4, 4}, {4, 1}};
  CHECK(coincide(rows.footprint(), rows.footprint()));
  CHECK_FALSE(coincide(rows.footprint(), Window{0, f32, {4, 4}, {1, 4}}.footprint()));
  CHECK_FALSE(coincide(rows.footprint(), Window{0, f16, {4, 4}, {4, 1}}.footprint()));
}

TEST_CASE("alignment is read from an address, up to what is useful") {
  CHECK(alignment_of(0x1002) == 2);
  CHECK(alignment_of(0x1008) == 8);
  CHECK(alignment_of(0x1000) == 16);
  CHECK(alignment_of(0) == 16);
}

}  // namespace
}  // namespace cudnnkit::detail
