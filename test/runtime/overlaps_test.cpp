#include "runtime/overlaps.hpp"

#include <doctest/doctest.h>

#include <set>

#include "check/random.hpp"

namespace cudnnkit::detail {
namespace {

using Pairs = std::multiset<std::pair<std::size_t, std::size_t>>;

TEST_CASE("only the pairs that meet and have a written extent are visited, each once") {
  Random random(1);
  std::vector<Extent> extents;
  for (std::size_t slot = 0; slot < 1000; ++slot) {
    extents.push_back({slot, random.chance(0.3), static_cast<std::size_t>(random.between(1, 20)),
                       static_cast<std::size_t>(random.between(0, 5000))});
  }
  Pairs expected;
  for (const Extent& a : extents) {
    for (const Extent& b : extents) {
      const bool meet = a.begin < b.begin + b.bytes && b.begin < a.begin + a.bytes;
      if (a.slot < b.slot && meet && (a.written || b.written)) expected.emplace(a.slot, b.slot);
    }
  }
  Pairs visited;
  for_each_overlap(extents, [&](const Extent& a, const Extent& b) {
    visited.insert(std::minmax(a.slot, b.slot));
  });
  REQUIRE(expected.size() > 100);
  CHECK(visited == expected);
}

}  // namespace
}  // namespace cudnnkit::detail
