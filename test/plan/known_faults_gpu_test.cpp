// Problems that some engine takes and gets wrong. No route may use that engine.
#include <doctest/doctest.h>

#include "runtime/link.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

void check_every_route(Context& context, const Graph& graph) {
  const GraphData& data = data_of(graph);
  for (const Route& route : every_route(backend::Handle::borrow(context.raw()), data, {})) {
    const Verdict verdict = check_plan(context, data, link_route(context, data, route));
    CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
  }
}

TEST_CASE("pooling, reductions and copies are right on every route") {
  Context context;
  for (const char* line : {
           "pool x=8x16x23 window=2 stride=1",
           "pool x=8x8x16 layout=nhwc window=3 pad=1 dtype=f16",
           "pool x=32x1x8x4 window=3x1 pad=0 pad.post=1x0 stride=2 mode=average dtype=f16",
           "pool_backward x=1x2x16x32 window=3x2 pad=1x0 mode=average_without_padding",
           "reduce x=32x16x1x1x3 layout=nhwc axes=0 mode=max",
           "reduce x=4x2x9 axes=1 mode=max",
           "pointwise x=13x12x1x1x3 x.strides=3x39x3x3x1 x.dtype=bf16 then=identity",
       }) {
    INFO(std::string(line));
    check_every_route(context, parse_case(line).graph);
  }
}

TEST_CASE("a vector is broadcast over a batch of matrices on every route") {
  Context context;
  for (const auto& [matrices, vector] : {std::pair<Dims, Dims>{{6, 32, 7}, {1, 1, 7}},
                                         {{6, 32, 8}, {1, 1, 8}},
                                         {{1, 32, 8}, {1, 1, 8}},
                                         {{3, 131, 127}, {1, 131, 1}}}) {
    Graph graph;
    const Value x = graph.input("x", matrices);
    graph.output("y", graph.add(x, graph.input("vector", vector)));
    check_every_route(context, graph);
  }
}

TEST_CASE("a vector along the width is added to a convolution on every route") {
  Context context;
  Graph graph(f16);
  const Value x = graph.input("x", {8, 8, 32}, channels_last);
  const Value y = graph.conv(x, graph.input("w", {16, 8, 1}), Conv{}.stride(2));
  graph.output("y", graph.relu(graph.add(y, graph.input("vector", {16}))), channels_last);
  check_every_route(context, graph);
}

}  // namespace
}  // namespace cudnnkit::detail
