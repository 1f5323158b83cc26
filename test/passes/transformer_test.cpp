// How many launches the parts of a transformer take, as a user writes them.
#include <doctest/doctest.h>

#include "choose/scripted_race.hpp"
#include "core/text.hpp"
#include "plan/launches.hpp"
#include "store/stored_route.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using test::replayed;

Policy narrow() { return Policy{}.intermediates(Intermediates::narrow); }

std::size_t launches(const Route& route) {
  return std::count_if(route.steps.begin(), route.steps.end(), [](const Step& step) {
    return step.frequency == Frequency::every_run && step.launch == StepLaunch::own;
  });
}

std::size_t matmuls(const Route& route) {
  return std::count_if(route.steps.begin(), route.steps.end(),
                       [](const Step& step) { return step.region.head().multiplies(); });
}

enum class Weights { saved_in_bf16, plain, int4, int8_by_columns, inputs };

Value weights_for(Graph& g, Weights kind, const std::string& name, std::int64_t depth,
                  std::int64_t columns) {
  const auto scales = [&](const Dims& dims) { return g.constant(name + " scales", dims); };
  switch (kind) {
    case Weights::saved_in_bf16:
      return g.transpose(g.cast(g.constant(name, {columns, depth}, bf16), f16));
    case Weights::int4: {
      const Value codes = g.constant(name, {columns, depth}, DataType::int4);
      return g.transpose(g.dequantize(codes, scales({columns, depth / 32}), {1, 32}));
    }
    case Weights::int8_by_columns: {
      const Value codes = g.constant(name, {depth, columns}, DataType::int8);
      return g.dequantize(codes, scales({depth / 32, columns}), {32, 1});
    }
    default:
      return kind == Weights::plain ? g.constant(name, {depth, columns})
                                    : g.input(name, {depth, columns});
  }
}

Graph projections(Weights kind, std::int64_t rows, std::int64_t depth = 64) {
  Graph g(f16);
  const Value x = g.input("x", {rows, depth});
  std::vector<Value> parts;
  for (const std::string name : {"a", "b", "c"}) {
    const Value product = g.matmul(x, weights_for(g, kind, name, depth, depth));
    parts.push_back(g.bias(product, g.constant(name + " bias", {depth})));
  }
  g.output("y", g.mul(g.sub(parts[0], parts[1]), parts[2]));
  return g;
}

TEST_CASE("matmuls of one input by constant weights become one, and quantized ones stay packed") {
  for (const Weights kind :
       {Weights::saved_in_bf16, Weights::plain, Weights::int4, Weights::int8_by_columns}) {
    const Route route = replayed(projections(kind, 4), narrow());
    CHECK(matmuls(route) == 1);
    // The kernel for codes leaves the bias to a step of its own.
    CHECK(launches(route) == (kind >= Weights::int4 ? 3 : 2));
    if (kind >= Weights::int4) CHECK(route.cached_bytes < 3 * 64 * 64 * size_of(f16));
  }
  CHECK(matmuls(replayed(projections(Weights::inputs, 4))) == 3);
}

TEST_CASE("a merged result is not rounded for a reader that wants it wide") {
  Graph g(f16);
  const Value x = g.input("x", {4, 16});
  const Value rounded = g.matmul(x, g.constant("a", {16, 8}));
  g.output("y", g.matmul(rounded, g.input("next", {8, 8})));
  g.output("z", g.tanh(g.matmul(x, g.constant("b", {16, 8}))), f32);
  const Route route = replayed(g);
  CHECK(matmuls(route) == 2);
  for (const Step& step : route.steps) {
    if (step.region.is_product() && step.region.result().dims[2] == 16)
      CHECK(step.region.result().type == f32);
  }
}

TEST_CASE("the race keeps matmuls apart where that is faster, on the same form of their weights") {
  const Graph g = projections(Weights::plain, 4096, 1024);
  std::vector<std::size_t> cached;
  for (const bool merging_pays : {true, false}) {
    test::ScriptedStopwatch stopwatch([&](const Step& step) {
      return step.region.is_product() && !merging_pays &&
                     element_count(step.region.result().dims) > 4096 * 1024
                 ? 1e4
                 : 1e3;
    });
    const Route route = test::Racer().route(g, narrow(), stopwatch);
    CHECK(matmuls(route) == (merging_pays ? 1 : 3));
    test::expect_words(route.report.text(),
                       {merging_pays ? "as several matmuls" : "as one matmul"});
    cached.push_back(route.cached_bytes);
  }
  CHECK(cached[0] == cached[1]);
}

enum class Spelling { halves, neighbours, by_hand };

TEST_CASE("the rotary embeddings of q and k and the writes to the cache are one launch") {
  for (const Spelling spelling : {Spelling::halves, Spelling::neighbours, Spelling::by_hand}) {
    Graph g(f16);
    const Value at = with_sample(g, g.input("at", {2}, DataType::int32), {5, 2});
    const Dims angles{2, 1, 1, spelling == Spelling::by_hand ? 16 : 8};
    const Value cosines = g.input("cosines", angles);
    const Value sines = g.input("sines", angles);
    const auto turned = [&](const Value& x) {
      if (spelling != Spelling::by_hand)
        return g.rope(x, cosines, sines,
                      spelling == Spelling::halves ? RopePairs::halves : RopePairs::neighbours);
      const Value kept = g.mul(x, cosines);
      const Value other =
          g.concat({g.pointwise(PointwiseMode::neg, g.slice(x, 3, 8, 16)), g.slice(x, 3, 0, 8)}, 3);
      return g.add(kept, g.mul(other, sines));
    };
    const std::vector<Value> heads = g.split(g.input("qkv", {2, 8, 1, 16}), 1, {4, 2, 2});
    g.output("q", turned(heads[0]));
    for (const std::size_t i : {1, 2}) {
      const Value cache = g.input(cat("cache ", i), {2, 2, 8, 16});
      g.update(cache, g.write_slice(cache, i == 1 ? turned(heads[i]) : heads[i], 2, at));
    }
    const Route route = replayed(g);
    INFO(static_cast<int>(spelling), " ", route.report.text());
    CHECK(launches(route) == 1);
    CHECK(route.workspace_bytes == 0);
  }
}

TEST_CASE(
    "a residual joins the norm after it, and an activation the norm before it, across views") {
  Graph g(f16);
  const Value product =
      g.bias(g.matmul(g.input("h", {1024, 16}), g.input("w", {16, 1024})), g.input("b", {1024}));
  const Value sum = g.add(product, g.input("x", {1024, 1024}));
  g.output("sum", sum);
  const Value normed = g.rms_norm(g.reshape(sum, {4, 256, 1024}), g.input("scale", {1024}));
  g.output("y", g.silu(g.reshape(normed, {4, 256, 16, 64})));
  const Route route = plan_route(DeviceProfile::named("a100"), data_of(g), narrow());
  REQUIRE(route.steps.size() == 2);
  CHECK(is_unfused(route.steps[0].region));

  Graph images(f16);
  const Value x = images.input("x", {2, 8, 3, 3});
  images.output("y", images.silu(images.norm(x, Norm(NormMode::group).groups(2)).y));
  CHECK(launches(replayed(images)) == 1);
}

TEST_CASE("pointwise work fuses across a transpose, a slice and a concat") {
  Graph g;
  const Value turned = g.transpose(g.tanh(g.input("x", {6, 8})));
  const std::vector<Value> halves = g.split(g.add(turned, g.input("z", {8, 6})), 0, {4, 4});
  g.output("y", g.relu(g.concat({halves[1], halves[0]}, 1)));
  Graph short_way;
  short_way.output(
      "y", short_way.relu(short_way.transpose(short_way.tanh(short_way.input("x", {6, 8})))));
  CHECK(launches(replayed(short_way)) == 1);
  CHECK(launches(replayed(g)) <= 2);
}

Graph momentum_step(int tensors) {
  Graph g;
  for (int i = 0; i < tensors; ++i) {
    const auto input = [&](const char* name) { return g.input(cat(name, i), {3 + i % 7, 5}); };
    const Value old = input("velocity ");
    const Value velocity = g.add(g.mul(old, g.literal(0.9)), input("gradient "));
    g.update(old, velocity);
    g.accumulate(input("weights "), velocity, -0.1, 1);
  }
  return g;
}

TEST_CASE("an optimizer's steps share a launch and work in place, also after they were stored") {
  const Route route = replayed(momentum_step(7));
  CHECK(route.steps.size() == 7);
  CHECK(launches(route) == 1);
  CHECK(route.workspace_bytes == 0);
  test::expect_words(route.report.text(), {"7 steps in 1 launch"});
  CHECK(launches(decode_route(encode_route(to_stored(route, {}))).value().route) == 1);
  const Route longer = replayed(momentum_step(100));
  CHECK(launches(longer) <= 4);
  for (const GlueKernel& kernel : glue_of(longer.steps, Sizes::fixed))
    CHECK(kernel.arguments.size() * sizeof(void*) <= 4096);
}

TEST_CASE("sharing a launch does not take away an output's right to the memory of an input") {
  Graph g;
  g.output("first", g.relu(g.input("x", {4, 4})));
  g.output("second", g.relu(g.input("z", {2, 8})));
  g.output("third", g.relu(g.input("other", {3})));
  const Route route = replayed(g);
  REQUIRE(route.steps.size() == 3);
  CHECK(route.steps[1].launch == StepLaunch::own);
  CHECK(route.steps[2].launch == StepLaunch::with_previous);
}

TEST_CASE("each step has the name of its layer, which is part of a plan's key") {
  const auto named = [](const std::string& second) {
    Graph g;
    g.layer("first");
    const Value hidden = g.matmul(g.input("x", {4, 4}), g.input("w", {4, 4}));
    g.layer(second);
    g.output("y", g.softmax(hidden, 1));
    return g;
  };
  const Route route = replayed(named("second \"one\""));
  CHECK(route.report.steps.front().layer == "first");
  test::expect_words(route.report.text(), {"[second \"one\"] max reduce"});
  test::expect_words(route.report.json(), {R"("layer": "second \"one\"")"});
  CHECK(decode_route(encode_route(to_stored(route, {}))).value().route.steps.front().layer ==
        "first");
  CHECK(key_of(data_of(named("a"))) != key_of(data_of(named("b"))));
}

}  // namespace
}  // namespace cudnnkit::detail
