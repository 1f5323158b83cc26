#include <doctest/doctest.h>

#include "core/limits.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::replayed;

TEST_CASE("a chain of 60 adds is one pass after its convolution") {
  Graph g;
  Value y = g.conv(g.input("x", {2, 4, 6, 6}), g.input("w", {4, 4, 3, 3}));
  for (int i = 0; i < 60; ++i) y = g.add(y, g.input("z" + std::to_string(i), y.dims()));
  g.output("y", y);
  CHECK(replayed(g).steps.size() == 2);
}

TEST_CASE("a gate and its activation are one pass, whichever matmul comes first") {
  for (const bool gate_first : {true, false}) {
    Graph g(f16);
    const Value x = g.input("x", {32, 64});
    const Value first = g.matmul(x, g.input("w", {64, 48}));
    const Value second = g.matmul(x, g.input("v", {64, 48}));
    const Value gate = g.pointwise(PointwiseMode::swish, gate_first ? first : second);
    g.output("y", g.mul(gate, gate_first ? second : first));
    CHECK(replayed(g).steps.size() == 3);
  }
}

TEST_CASE("a split fusion does not mistake one part of a concat for another") {
  for (const DataType type : {f32, bf16}) {
    Graph g(type);
    const Value y = g.conv(g.input("x", {2, 4, 4, 4}), g.input("w", {4, 4, 1, 1}));
    const Value joined = g.concat({g.tanh(y), y, y}, 0);
    g.output("y", joined);
    g.output("z", g.conv(joined, g.input("v", {4, 4, 1, 1})));
    replayed(g, Policy{}.intermediates(Intermediates::narrow));
  }
}

TEST_CASE("a slice of a dropout has the mask of the whole") {
  Graph g;
  g.output("y", g.slice(g.dropout(g.input("x", {6, 32}), 0.5, g.literal(7)), 0, 1, 6, 2));
  replayed(g);
}

TEST_CASE("a chain longer than one kernel takes is cut") {
  Graph g;
  Value y = g.input("x", {16});
  for (int i = 0; i < 300; ++i) y = g.add(y, g.literal(1));
  g.output("y", y);
  CHECK(replayed(g).steps.size() == 3);
}

TEST_CASE("intermediates whose lives do not overlap share workspace") {
  Graph g;
  Value y = g.input("x", {64, 64});
  const Value w = g.input("w", {64, 64});
  for (int i = 0; i < 8; ++i) y = g.matmul(y, w);
  g.output("y", y);
  const Route route = replayed(g);
  CHECK(route.steps.size() == 8);
  std::size_t scratch = 0;
  for (const Step& step : route.steps) scratch = std::max(scratch, step.scratch_bytes());
  CHECK(route.workspace_bytes <=
        sizeof(float) * 2 * 64 * 64 + round_up(scratch, workspace_alignment));
}

TEST_CASE("a split keeps an f16 result in f32 until the end") {
  const Route route = replayed("conv x=2x8x8x8 w=8x8x3x3 dtype=f16 then=bias,gelu");
  const Region& last = route.steps.back().region;
  REQUIRE(last.kind() == OperationKind::pointwise);
  CHECK(last.head().inputs[0].type == f32);
  CHECK(last.result().type == f16);
}

TEST_CASE("two f16 convolutions in a row pass f16 between them") {
  Graph g(f16);
  const Value w = g.input("w", {4, 4, 3, 3});
  g.output("y", g.conv(g.conv(g.input("x", {1, 4, 9, 9}), w), w));
  const Route route = replayed(g);
  REQUIRE(route.steps.size() == 2);
  CHECK(route.steps[0].region.result().type == f16);
}

TEST_CASE("views move no data, and what no output needs is dropped") {
  Graph g;
  const Value x = g.input("x", {4, 6, 8});
  g.matmul(x, g.transpose(x));
  g.output("y", g.relu(g.slice(g.transpose(g.reshape(x, {24, 8})), 1, 2, 20, 2)));
  const Route route = replayed(g);
  CHECK(route.steps.size() == 1);
  CHECK(route.workspace_bytes == 0);
}

TEST_CASE("an optimiser's updates are one kernel") {
  Graph g;
  const Value w = g.input("w", {10, 7});
  const Value m = g.input("m", {10, 7});
  const Value velocity = g.add(g.mul(m, g.literal(0.9)), g.input("gradient", {10, 7}));
  g.update(m, velocity);
  g.update(w, g.sub(w, g.mul(velocity, g.scalar("rate"))));
  const Route route = replayed(g);
  CHECK(route.steps.size() == 1);
  CHECK(route.workspace_bytes == 0);
}

TEST_CASE("every operation reads the contents from before any update") {
  Graph g;
  const Value a = g.input("a", {5, 5});
  const Value b = g.input("b", {5, 5});
  const Value c = g.input("c", {5, 5});
  g.update(a, b);
  g.update(b, g.transpose(a));
  g.update(c, g.matmul(c, c));
  g.output("later", g.matmul(a, c));
  replayed(g);
}

}  // namespace
}  // namespace cudnnkit::detail
