#include <doctest/doctest.h>

#include <fstream>
#include <future>
#include <iterator>
#include <set>

#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "ops/pointwise.hpp"
#include "store/plan_key.hpp"
#include "store/stored_route.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/scratch_folder.hpp"
#include "support/variable.hpp"

namespace cudnnkit::detail {
namespace {

namespace fs = std::filesystem;

std::string contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void overwrite(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
}

// Has every kind of step, buffer and parameter that an entry can hold. The stored entry of format
// version 1 was made from it, so it must not change.
Graph graph_of_version_1() {
  Graph g;
  const Value x = g.input("x", {2, 4, 8, 8}, channels_last);
  const Value w = g.constant("w", {6, 2, 3, 3}, hwio);
  const Value y =
      g.conv(x, w, Conv{}.groups(2).padding(1).dilation({1, 2}).mode(ConvMode::convolution));
  const Value leaky =
      g.pointwise(Pointwise(PointwiseMode::relu).slope(0.25), g.mul(y, g.scalar("s")));
  const Value pooled = g.pool(leaky, Pool(PoolMode::average, 3).stride(2).padding(1));
  // Not an argument, as compilers differ in the order in which they evaluate those.
  const Value mean = g.reduce(ReduceMode::mean, pooled, {0, 2, 3});
  g.accumulate(g.input("total", {1, 6, 1, 1}), mean, 0.5, 2);
  return g;
}

void check_replays(const Graph& graph, const Route& route) {
  const Verdict verdict = check_on_host(data_of(graph), route);
  CHECK_MESSAGE(verdict.passed(), verdict.message);
}

TEST_CASE("a route comes back from its bytes with the same engines and report") {
  const Graph graph = graph_of_version_1();
  const Route route = test::replayed(graph);
  const GlueCode glue{{"source", std::make_shared<const std::string>("\xff\0code", 6)}};
  const std::optional<StoredRoute> stored = decode_route(encode_route(to_stored(route, glue)));
  REQUIRE(stored);
  CHECK(*stored->glue.at("source") == *glue.at("source"));
  const std::optional<Route> restored = from_stored(DeviceProfile::named("v100"), *stored, {});
  REQUIRE(restored);
  CHECK(restored->report.text() == route.report.text());
  check_replays(graph, *restored);
}

TEST_CASE("an entry of format version 1 is found and opens whole") {
  const test::ScratchFolder folder;
  const PlanStore store(folder.path());
  const Graph graph = graph_of_version_1();
  const Policy policy = Policy{}.max_workspace(1 << 20).tune({});
  const Card card{0, "Tesla V100-SXM2-16GB", {7, 0}, 80};
  const Stack stack{{9, 10, 2}, {12, 9, 0}};
  overwrite(store.path_of(format_1_plan_key(data_of(graph), policy, card, stack).value()),
            contents(CUDNNKIT_TEST_DIR "/store/data/version-1.plan"));
  const std::optional<StoredRoute> stored = find_stored(store, data_of(graph), policy, card, stack);
  REQUIRE(stored);
  CHECK(stored->engines.at(1).has_value());
  CHECK(stored->route.report.rewrites.at(0).name == "repack filter");
  CHECK(stored->glue.size() == 1);
  check_replays(graph, stored->route);
}

TEST_CASE("a stored engine is held to every rule of today") {
  const DeviceProfile card = DeviceProfile::named("a100");
  const auto stored = [&](const std::string& line) {
    const Case problem = parse_case(line);
    const Route route = plan_route(card, data_of(problem.graph), problem.policy);
    REQUIRE_FALSE(route.report.failure);
    StoredRoute entry = to_stored(route, {});
    REQUIRE(from_stored(card, entry, problem.policy));
    return entry;
  };

  StoredRoute rounding = stored("conv x=8x64x28x28 w=64x64x3x3 layout=nhwc precision=tf32");
  CHECK_FALSE(from_stored(card, rounding, Policy{}.refuse(EngineNote::tensor_core)));
  rounding.route.steps[0].region.nodes[0].precision = Precision::exact;
  CHECK_FALSE(from_stored(card, rounding, {}));

  StoredRoute deviating =
      stored("wgrad x=8x64x28x28 w=64x64x3x3 dtype=f16 beta=1 forbid=rewriting ban=wgrad:0");
  deviating.route.report.warnings.clear();
  CHECK_FALSE(from_stored(card, deviating, {}));

  StoredRoute unfit = stored("conv x=2x8x8x8 w=8x8x3x3 dtype=f16 layout=nhwc then=bias,relu");
  unfit.route.steps[0].region.nodes[2].edit<Elementwise>().function.upper_clip(6);
  CHECK_FALSE(from_stored(card, unfit, {}));
}

TEST_CASE("a leading ~ is the home folder") {
  const test::ScratchFolder home;
  const test::ScratchFolder work;
  const fs::path earlier = fs::current_path();
  const test::Variable variable("HOME", home.path());
  fs::current_path(work.path());
  const PlanCache cache("~/plans");
  CHECK(fs::is_directory(home.path() + "/plans"));
  CHECK(fs::is_empty(work.path()));

  fs::current_path(earlier);
}

TEST_CASE("a damaged or foreign entry is a miss") {
  const test::ScratchFolder folder;
  const PlanStore store(folder.path());
  CHECK_FALSE(store.read("key"));
  REQUIRE_FALSE(store.write("key", "payload"));
  CHECK(store.read("key") == "payload");
  const std::string path = store.path_of("key");
  const std::string whole = contents(path);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    overwrite(path, changed);
    CHECK_FALSE(store.read("key"));
    overwrite(path, whole.substr(0, i));
    CHECK_FALSE(store.read("key"));
  }
  overwrite(store.path_of("other"), whole);
  CHECK_FALSE(store.read("other"));
  overwrite(path, whole);
  fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
  CHECK_FALSE(store.read("key"));
  CHECK_FALSE(decode_route("payload"));
}

TEST_CASE("the store is for its owner alone") {
  const test::ScratchFolder folder;
  const std::string path = folder.path() + "/nested/store/";
  const PlanStore store(path);
  REQUIRE_FALSE(store.write("key", "payload"));
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK(fs::status(store.path_of("key")).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  test::expect_error(ErrorKind::invalid_use, {"a file"},
                     [&] { return PlanCache(store.path_of("key")); });
  fs::permissions(path, fs::perms::all);
  test::expect_error(ErrorKind::invalid_use, {"others", "chmod 700"},
                     [&] { return PlanCache(path); });
  fs::remove_all(path);
  CHECK(store.write("key", "payload").has_value());
}

TEST_CASE("writers that race leave one whole entry and no drafts") {
  const test::ScratchFolder folder;
  const auto race = [&](char letter) {
    const PlanStore store(folder.path());
    int torn = 0;
    for (int i = 0; i < 20; ++i) {
      store.write("key", std::string(100'000, letter));
      const std::string read = store.read("key").value_or("missing");
      torn += read != std::string(100'000, read[0]) ? 1 : 0;
    }
    return torn;
  };
  auto other = std::async(std::launch::async, race, 'a');
  CHECK(race('b') + other.get() == 0);
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("the key changes with the policy, the card and the library versions") {
  const Graph graph = graph_of_version_1();
  const Card card{0, "card", {7, 0}, 80};
  const Stack stack{{9, 10, 2}, {12, 9, 0}};
  std::set<std::string> keys;
  const std::vector<Policy> policies{{},
                                     Policy{}.precision(Precision::tf32),
                                     Policy{}.intermediates(Intermediates::narrow),
                                     Policy{}.determinism(Determinism::required),
                                     Policy{}.max_workspace(1),
                                     Policy{}.forbid(Feature::glue),
                                     Policy{}.ban({}),
                                     Policy{}.pin({}),
                                     Policy{}.tune({}),
                                     Policy{}.route_for(DeviceProfile::named("t4"))};
  for (const Policy& policy : policies) keys.insert(plan_key(data_of(graph), policy, card, stack));
  keys.insert(plan_key(data_of(graph), {}, {0, "card", {7, 0}, 40}, stack));
  keys.insert(plan_key(data_of(graph), {}, card, {{9, 10, 1}, {12, 9, 0}}));
  keys.insert(plan_key(data_of(graph), {}, card, {{9, 10, 2}, {12, 8, 0}}));
  CHECK(keys.size() == policies.size() + 3);
}

}  // namespace
}  // namespace cudnnkit::detail
