#include <cudnnkit/cudnnkit.hpp>
#include <limits>

#include "core/numbers.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "support/variable.hpp"

namespace cudnnkit::test {
namespace {

using Half = std::uint16_t;
constexpr std::int64_t width = 64;

std::vector<Half> halves(std::size_t count, double value) {
  Half bits = 0;
  detail::store_number(f16, value, &bits);
  return std::vector<Half>(count, bits);
}

// tanh hides an overflow from the result.
struct Layers {
  Layers() {
    const Value weights = graph.input("w", {width, width});
    graph.layer("first");
    const Value hidden = graph.matmul(graph.input("x", {8, width}), weights);
    graph.layer("second");
    const Value larger = graph.matmul(hidden, weights);
    graph.layer("third");
    graph.output("y", graph.tanh(graph.matmul(larger, weights)));
  }

  // With weights of 1, each layer multiplies by the width.
  void run(const Policy& policy, double in_row_5) {
    std::vector<Half> rows = halves(8 * width, 1);
    std::fill_n(rows.begin() + 5 * width, width, halves(1, in_row_5)[0]);
    const DeviceBuffer<Half> x(rows), w(halves(width * width, 1)), y(rows.size());
    y.spoil();
    compile(context, graph, policy)
        .run(context, {{"x", x.data()}, {"w", w.data()}, {"y", y.data()}});
    context.synchronize();
  }

  Context context;
  Graph graph{f16};
};

const Policy& locating() {
  static const Policy policy = Policy{}.non_finite(NonFinite::located);
  return policy;
}

TEST_CASE("the step that overflows is named, with its layer, its tensor and the remedy") {
  Layers layers;
  CHECK_NOTHROW(layers.run(locating(), 2));
  CHECK_NOTHROW(layers.run({}, 100));
  expect_error(ErrorKind::non_finite, {"an infinity", "[second] ", "matmul#", "65504", "5,0"},
               [&] { return layers.run(locating(), 100), 0; });
  expect_error(ErrorKind::non_finite, {"[first] "},
               [&] { return layers.run(locating(), 5000), 0; });
}

TEST_CASE("the variable does the same for a program that is not changed") {
  Layers layers;
  const Variable variable("CUDNNKIT_NON_FINITE", "located");
  expect_error(ErrorKind::non_finite, {"[second] "},
               [&] { return layers.run(Policy{}.launching(Launching::cuda_graph), 100), 0; });
  variable.set("yes");
  expect_error(ErrorKind::invalid_use, {"CUDNNKIT_NON_FINITE"},
               [&] { return layers.run({}, 1), 0; });
}

TEST_CASE("no step is blamed for a NaN that it was given") {
  CHECK_NOTHROW(Layers().run(locating(), std::numeric_limits<double>::quiet_NaN()));
}

TEST_CASE("a step that works in place is judged by what it read") {
  Context context;
  Graph graph;
  const Value x = graph.input("x", {3});
  graph.update(x, graph.pointwise(PointwiseMode::log, x));
  const DeviceBuffer<float> memory(std::vector<float>{1, 2, -1});
  expect_error(ErrorKind::non_finite, {"a NaN", "x f32[3] at [2]", "logarithm"}, [&] {
    return compile(context, graph, locating()).run(context, {{x, memory.data()}}), 0;
  });
}

TEST_CASE("the scores that an attention hides are not blamed") {
  for (const DataType type : {f16, f32, f64}) {
    Context context;
    Graph graph(type);
    const Value q = graph.input("q", {1, 2, 96, 16});
    const Value k = graph.slice(q, 2, 0, 48);  // So that the first queries see no key.
    const Attention::Result result =
        graph.attention(q, k, k, Attention{}.causal(Corner::bottom_right));
    graph.output("o", result.o);
    const DeviceBuffer<double> zeros(std::vector<double>(3072)), o(3072);
    CHECK_NOTHROW(
        compile(context, graph, locating()).run(context, {{"q", zeros.data()}, {"o", o.data()}}));
  }
}

}  // namespace
}  // namespace cudnnkit::test
