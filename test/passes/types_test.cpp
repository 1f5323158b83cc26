#include <doctest/doctest.h>

#include <cmath>

#include "core/numbers.hpp"
#include "passes/passes.hpp"
#include "route_check/replay.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::replayed;
using Mode = PointwiseMode;

const Policy narrow = Policy{}.intermediates(Intermediates::narrow);

// The types of the intermediates that pass between regions, in order.
std::vector<DataType> stored_types(const Graph& graph, const Policy& policy = {}) {
  replayed(graph, policy);
  std::vector<DataType> types;
  for (const Region& region : run_passes(data_of(graph), policy, {7, 0}).regions) {
    for (const TensorView& view : writes_of(region)) {
      if (view.role == Role::temporary) types.push_back(view.type);
    }
  }
  return types;
}

// A 16-bit convolution, one operation, a max pooling and a 16-bit output.
Graph pooled_after(const Pointwise& op) {
  Graph g(f16);
  const Value y = g.conv(g.input("x", {2, 8, 8, 8}), g.input("w", {8, 8, 3, 3}));
  g.output("y", g.pool(g.pointwise(op, y), Pool(PoolMode::max, 2)));
  return g;
}

// The first output of a graph whose inputs each hold one number throughout.
double replayed_number(const Graph& graph, const std::vector<double>& numbers,
                       const Policy& policy = {}) {
  const GraphData& data = data_of(graph);
  TestTensors tensors(data, on_host, 1);
  auto number = numbers.begin();
  for (const GraphValue& value : data.values) {
    if (value.kind != ValueKind::input) continue;
    std::vector<unsigned char> bytes(data.ir.buffers[value.view.buffer].bytes);
    for (std::size_t at = 0; at < bytes.size(); at += size_of(value.view.type))
      store_number(value.view.type, *number, &bytes[at]);
    tensors.assign(value.view.buffer, bytes);
    ++number;
  }
  REQUIRE(replay(plan_route(DeviceProfile::named("v100"), data, policy), tensors).empty());
  return load_number(data.values.back().view.type, tensors.pointers().back());
}

TEST_CASE("by default a result is rounded early only where that changes nothing") {
  using Types = std::vector<DataType>;
  const auto product_may_round = [](const Pointwise& op) {
    const Graph graph = pooled_after(op);
    CHECK(stored_types(graph) == Types{f16});
    return run_passes(data_of(graph), {}, {7, 0}).regions[0].head().may_round_to.has_value();
  };
  CHECK(product_may_round(Mode::relu));
  CHECK(product_may_round(Pointwise(Mode::relu).upper_clip(6)));
  CHECK_FALSE(product_may_round(Pointwise(Mode::relu).slope(0.1)));
  CHECK_FALSE(product_may_round(Mode::gelu));

  Graph g(f16);
  const Value y = g.conv(g.input("x", {2, 8, 8, 8}), g.input("w", {8, 8, 3, 3}));
  g.output("y", g.pool(y, Pool(PoolMode::average, 2)));
  CHECK(stored_types(g) == Types{f32});
  CHECK(stored_types(g, narrow) == Types{f16});
}

TEST_CASE("the default rounds a biased product once, and narrow may round it twice") {
  // The product is 2049, which f16 rounds to 2048.
  Graph g(f16);
  const Value product = g.matmul(g.input("a", {8, 1}), g.input("b", {1, 8}));
  g.output("c", g.pointwise(Mode::sin, g.bias(product, g.input("bias", {8}))));
  CHECK(replayed_number(g, {3, 683, -2048}) == rounded(f16, std::sin(1.0)));
  CHECK(replayed_number(g, {3, 683, -2048}, narrow) == 0);
}

TEST_CASE("a cast rounds, wherever it is fused") {
  for (const Policy& policy : {Policy{}, narrow}) {
    Graph stored;
    const Value product =
        stored.conv(stored.input("x", {1, 1, 4, 4}, f16), stored.input("w", {8, 1, 1, 1}, f16));
    stored.output("y", stored.cast(product, f16));
    CHECK(replayed_number(stored, {3, 683}, policy) == 2048);

    Graph blended;
    const Value wide =
        blended.conv(blended.input("x", {1, 1, 4, 4}), blended.input("w", {8, 1, 1, 1}));
    blended.output("y", blended.mul(blended.cast(wide, bf16), blended.literal(2)));
    CHECK(replayed_number(blended, {3, 683}, policy) == 4096);

    Graph twice;
    twice.output("y", twice.cast(twice.cast(twice.input("x", {4}), bf16), f16));
    CHECK(replayed_number(twice, {257}, policy) == 256);
  }
}

TEST_CASE("a cast gives what follows its type") {
  Graph g;
  const Value a = g.cast(g.input("a", {8, 8}), f16);
  const Value c = g.matmul(a, g.cast(g.input("b", {8, 8}), f16));
  CHECK(a.type() == f16);
  CHECK(c.type() == f16);
  CHECK(g.add(c, g.input("z", {8, 8})).type() == f32);
  CHECK(c.name() == "matmul#4");
}

TEST_CASE("narrow does not undo a cast to f32") {
  Graph g(f16);
  const Value a = g.transpose(g.cast(g.input("a", {1, 8}, f32), f32));
  g.output("c", g.matmul(a, g.input("b", {1, 8})), f32);
  CHECK(replayed_number(g, {1e5, 1}, narrow) == 1e5);
}

TEST_CASE("narrow folds no lone number into weights, and no f32 constant into f64 ones") {
  Graph tiny(f16);
  const Value product = tiny.matmul(tiny.input("a", {8, 1}), tiny.constant("b", {1, 8}));
  tiny.output("c", tiny.bias(tiny.mul(product, tiny.literal(0x1p-20)), tiny.constant("bias", {8})));
  CHECK(replayed_number(tiny, {0x1p15, 0x1p-8, 0}, narrow) == 0x1p-13);

  Graph exact(f64);
  const Value sum = exact.matmul(exact.input("a", {8, 1}), exact.constant("b", {1, 8}));
  exact.output("c", exact.div(sum, exact.constant("divisor", {8}, f32)));
  CHECK(replayed_number(exact, {1, 1, 3}, narrow) == 1.0 / 3);
}

TEST_CASE("narrow keeps squares and statistics in f32") {
  Graph g(f16);
  const Value x = g.input("x", {4, 64});
  const Value mean_square = g.reduce(ReduceMode::mean, g.mul(x, x), {1});
  g.output("y", g.mul(x, g.pointwise(Mode::rsqrt, mean_square)));
  for (const DataType type : stored_types(g, narrow)) CHECK(type == f32);
  CHECK(replayed_number(g, {1024}, narrow) == 1);
}

TEST_CASE(
    "narrow multiplies f32 master weights in the graph's type, and leaves other types alone") {
  const auto multiplied_in = [](DataType weights, const Policy& policy) {
    Graph g(f16);
    g.output("c", g.matmul(g.input("a", {8, 8}), g.input("b", {8, 8}, weights)));
    replayed(g, policy);
    return run_passes(data_of(g), policy, {7, 0}).regions.back().head().inputs[0].type;
  };
  CHECK(multiplied_in(f32, {}) == f32);
  CHECK(multiplied_in(f32, narrow) == f16);
  CHECK(multiplied_in(bf16, narrow) == f32);
  CHECK(multiplied_in(f64, narrow) == f64);
}

}  // namespace
}  // namespace cudnnkit::detail
