#include <doctest/doctest.h>

#include <set>

#include "core/key.hpp"
#include "core/lru.hpp"

namespace cudnnkit::detail {
namespace {

template <class... Values>
std::string key(const Values&... values) {
  return Key().add(values...).bytes();
}

TEST_CASE("a key keeps its values apart") {
  CHECK(key(Dims{1, 2}, Dims{3}) != key(Dims{1}, Dims{2, 3}));
  CHECK(key(std::string("ab"), std::string("c")) != key(std::string("a"), std::string("bc")));
  CHECK(key(Conv{}.padding(1)) == key(Conv{}.padding(1).post_padding(1)));
}

TEST_CASE("every setting of a policy changes its key") {
  const EngineId engine{OperationKind::conv, 1};
  const std::vector<Policy> policies{
      {},
      Policy{}.precision(Precision::tf32),
      Policy{}.determinism(Determinism::required),
      Policy{}.max_workspace(0),
      Policy{}.forbid(Feature::runtime_compilation),
      Policy{}.forbid(Feature::glue),
      Policy{}.forbid(Feature::rewriting),
      Policy{}.refuse(EngineNote::fft),
      Policy{}.refuse(EngineNote::winograd),
      Policy{}.refuse(EngineNote::tensor_core),
      Policy{}.ban(engine),
      Policy{}.ban({OperationKind::dgrad, 1}),
      Policy{}.pin(engine),
      Policy{}.route_for(DeviceProfile::named("v100")),
      Policy{}.route_for(DeviceProfile::named("t4")),
      Policy{}.tune({}),
      Policy{}.tune({std::chrono::milliseconds(1), {}}),
  };
  std::set<std::string> keys;
  for (const Policy& policy : policies) keys.insert(key(policy));
  CHECK(keys.size() == policies.size());
}

TEST_CASE("the least recently used entry goes first") {
  Lru<int> cache(2);
  cache.insert("a", 1);
  cache.insert("b", 2);
  cache.insert("a", 3);
  cache.insert("c", 4);
  CHECK(cache.size() == 2);
  CHECK(cache.find("b") == nullptr);
  REQUIRE(cache.find("a") != nullptr);
  CHECK(*cache.find("a") == 3);
  cache.insert("d", 5);
  CHECK(cache.find("c") == nullptr);
}

TEST_CASE("a capacity of 0 keeps nothing") {
  Lru<int> cache(0);
  cache.insert("a", 1);
  CHECK(cache.find("a") == nullptr);
}

TEST_CASE("a loop over a few more keys than fit mostly hits, if eviction is random") {
  constexpr int keys = 1040;
  Lru<int> cache(1024, Eviction::random_among_older_half);
  int misses = 0;
  for (int call = 0; call < 11 * keys; ++call) {
    const std::string name = std::to_string(call % keys);
    if (cache.find(name) != nullptr) continue;
    cache.insert(name, 0);
    CHECK(cache.find(name) != nullptr);
    misses += call >= keys ? 1 : 0;
  }
  CHECK(cache.size() == 1024);
  CHECK(misses < keys);
}

}  // namespace
}  // namespace cudnnkit::detail
