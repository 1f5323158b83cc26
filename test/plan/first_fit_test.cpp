#include "plan/first_fit.hpp"

#include <doctest/doctest.h>

#include <iterator>

#include "check/random.hpp"

namespace cudnnkit::detail {
namespace {

TEST_CASE("each range gets the lowest offset with room, as a scan of those in use would find") {
  FirstFit fit;
  std::map<std::size_t, std::size_t> in_use;  // From offset to size.
  Random random(1);
  for (int round = 0; round < 5000; ++round) {
    if (!in_use.empty() && random.chance(0.48)) {
      const auto range = std::next(in_use.begin(), random.between(0, in_use.size() - 1));
      fit.give_back(range->first, range->second);
      in_use.erase(range);
    } else {
      const auto bytes = static_cast<std::size_t>(random.between(1, 12));
      std::size_t lowest = 0;
      for (const auto& [offset, size] : in_use) {
        if (offset >= lowest + bytes) break;
        lowest = offset + size;
      }
      REQUIRE(fit.take(bytes) == lowest);
      in_use[lowest] = bytes;
    }
    REQUIRE(fit.top() == (in_use.empty() ? 0 : in_use.rbegin()->first + in_use.rbegin()->second));
  }
}

}  // namespace
}  // namespace cudnnkit::detail
