#include <doctest/doctest.h>

#include <set>

#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::replayed;
using Mode = PointwiseMode;
using Titles = std::vector<std::string>;

const Policy narrow = Policy{}.intermediates(Intermediates::narrow);

Titles every_run(const Route& route) {
  Titles titles;
  for (const Step& step : route.steps) {
    if (step.frequency == Frequency::every_run) titles.push_back(title_of(step.region));
  }
  return titles;
}

using Declare = Value (Graph::*)(const std::string&, const Dims&, const Storage&);

// A convolution, an inference batch norm and a ReLU.
Graph normed_layer(Declare weights) {
  Graph g(f16);
  const auto vector = [&](const char* name) { return g.constant(name, {1, 8, 1, 1}, f32); };
  const Value x = g.input("x", {2, 8, 6, 6}, channels_last);
  Value y = g.conv(x, (g.*weights)("w", {8, 8, 3, 3}, channels_last));
  y = g.sub(y, vector("mean"));
  y = g.div(y, g.pointwise(Mode::exp, vector("deviation")));
  y = g.mul(vector("gamma"), y);
  g.output("y", g.relu(g.add(y, vector("beta"))), channels_last);
  return g;
}

TEST_CASE("arithmetic on constants is done once, and only its last result is kept") {
  Graph g;
  const Value k = g.constant("k", {64, 64});
  const Value folded = g.softmax(g.matmul(k, g.mul(k, g.add(g.literal(1), g.literal(2)))), 1);
  g.output("y", g.add(g.input("x", {64, 64}), folded));
  const Route route = replayed(g);
  CHECK(every_run(route) == Titles{"add"});
  CHECK(route.cached_bytes == sizeof(float) * 64 * 64);
}

TEST_CASE(
    "what depends on a scalar, is stored for the user, or expands its operands is not cached") {
  Graph g;
  const Value row = g.constant("row", {1, 64});
  g.output("scaled", g.mul(row, g.scalar("s")));
  g.output("negated", g.pointwise(Mode::neg, row));
  g.output("table", g.mul(g.input("x", {64, 64}), g.add(row, g.constant("column", {64, 1}))));
  CHECK(replayed(g).cached_bytes == 0);
}

TEST_CASE("a cap or a ban on rewriting that caching would break gives the route without it") {
  Graph g;
  g.output("y", g.add(g.input("x", {4096}), g.relu(g.constant("k", {4096}))));
  CHECK(replayed(g).cached_bytes > 0);
  for (const Policy& policy : {Policy{}.max_workspace(0), Policy{}.forbid(Feature::rewriting)}) {
    const Route route = replayed(g, policy);
    CHECK(route.steps.size() == 1);
    CHECK(route.report.workspace == 0);
  }
  CHECK(replayed("conv x=2x8x6x6 w=8x8x3x3 dtype=f16 layout=nhwc then=relu workspace=0")
            .report.workspace == 0);
}

TEST_CASE("narrow folds a batch norm into constant weights, and nothing else does") {
  const Titles fused{"conv + add + relu"};
  const Route folded = replayed(normed_layer(&Graph::constant), narrow);
  CHECK_MESSAGE(every_run(folded) == fused, folded.report.text());
  CHECK(every_run(replayed(normed_layer(&Graph::constant))).back() ==
        "sub + div + mul + add + relu");
  CHECK(every_run(replayed(normed_layer(&Graph::input), narrow)).back().find("div + mul") !=
        std::string::npos);
}

TEST_CASE("a scale is not folded past another reader, or along another axis") {
  Graph g;
  const Value x = g.input("x", {2, 6, 8, 8});
  const Value w = g.constant("w", {6, 6, 3, 3});
  const Value shared = g.conv(x, w);
  g.output("plain", shared);
  g.output("scaled", g.scale(shared, g.constant("s", {6})));
  g.output("columns", g.scale(g.conv(g.relu(x), w), g.constant("t", {6}), 3));
  CHECK(replayed(g, narrow).cached_bytes == 0);
}

TEST_CASE("a scale after a matmul goes into the columns of its weights") {
  Graph g;
  const Value c = g.matmul(g.input("a", {3, 5, 7}), g.constant("b", {7, 4}));
  g.output("c", g.scale(c, g.constant("s", {4})));
  CHECK(every_run(replayed(g, narrow)).size() == 1);
}

TEST_CASE("repeated work and repeated casts are shared") {
  Graph g;
  const Value x = g.input("x", {16, 16}, f16);
  const Value w = g.input("w", {16, 16});
  const auto layer = [&] { return g.mul(g.matmul(x, w), g.literal(3)); };
  g.output("first", g.relu(layer()));
  g.output("second", g.tanh(layer()));
  g.output("third", g.matmul(w, x));
  const Titles titles = every_run(replayed(g));
  CHECK(std::count(titles.begin(), titles.end(), "matmul") == 2);
  CHECK(std::count(titles.begin(), titles.end(), "cast") == 1);
}

TEST_CASE("no two tensors of a route have one name") {
  Graph g(bf16);
  const Value x = g.input("x", {2, 4, 6, 6});
  const Value w = g.input("x'", {4, 4, 3, 3});
  g.output("y",
           g.softmax(g.add(g.conv(x, w), g.conv(x, w, Conv{}.mode(ConvMode::convolution))), 1));
  std::set<std::string> names;
  for (const Buffer& buffer : replayed(g).buffers)
    CHECK_MESSAGE(names.insert(buffer.name).second, buffer.name);
}

}  // namespace
}  // namespace cudnnkit::detail
