// Problems that some engine takes and gets wrong. No route may use that engine.
#include <doctest/doctest.h>

#include <set>

#include "backend/engine_search.hpp"
#include "core/text.hpp"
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

// Tuning may pick any of them, and so may another card's heuristics.
void check_every_engine(Context& context, const std::string& line) {
  INFO(line);
  const Case parsed = parse_case(line + " forbid=rewriting,runtime_compilation");
  const GraphData& data = data_of(parsed.graph);
  Route route = plan_route(backend::Handle::borrow(context.raw()), data, parsed.policy);
  REQUIRE_MESSAGE(route.steps.size() == 1, route.report.text());
  Step& step = route.steps[0];
  EngineSearch search(step.plan.value().config().graph(), {parsed.policy});
  std::set<std::int64_t> seen;
  while ((step.plan = search.next())) {
    const std::int64_t engine = step.plan->config().engine().index();
    if (!seen.insert(engine).second) continue;
    route.workspace_bytes = step.scratch_offset + step.scratch_bytes();
    const Verdict verdict =
        check_plan(context, data, link_route(context, data, route), {parsed.policy.precision()});
    CHECK_MESSAGE(verdict.passed(), "engine ", engine, ": ", verdict.message);
  }
}

TEST_CASE("every engine that is allowed gives the right convolution, scaled or blended") {
  Context context;
  for (const char* operation : {"conv", "dgrad", "wgrad"}) {
    for (const char* type : {"dtype=f16", "dtype=f32", "precision=tf32"}) {
      for (const char* shape : {"w=32x32x3x3 pad=1", "w=32x8x1x1 groups=4 layout=nhwc"}) {
        for (const char* blend : {"", "alpha=-2", "alpha=0.5 beta=2"})
          check_every_engine(context,
                             cat(operation, " x=8x32x6x10 ", shape, " ", type, " ", blend));
      }
    }
  }
}

TEST_CASE("every engine that is allowed gives the right weight gradient, misaligned or wide") {
  Context context;
  check_every_engine(context, "wgrad x=8x16x5x5x5 w=8x16x2x3x3 layout=nhwc w.offset=1");
  check_every_engine(context, "wgrad x=8x8x5x5 w=16x4x5x5 groups=2 layout=nhwc");
}

TEST_CASE("misaligned fusions and weight gradients are right on every route") {
  Context context;
  for (const char* line : {
           "conv x=8x64x13 w=64x8x3 groups=8 pad=1 dtype=f16 layout=nhwc y.offset=1 then=bias",
           "conv x=8x32x16x16 w=32x32x3x3 dtype=f16 layout=nhwc x.offset=1 then=bias,relu",
           "wgrad x=8x32x16x16 w=32x32x3x3 layout=nhwc x.offset=1",
           "wgrad x=8x32x16x16 w=32x32x3x3 layout=nhwc w.offset=1 beta=1",
       }) {
    INFO(std::string(line));
    check_every_route(context, parse_case(line).graph);
  }
}

TEST_CASE("a large scaled convolution ignores its old output on every route") {
  Context context;
  for (const char* line : {"conv x=8x32x16x16 w=32x32x3x3 alpha=-2",
                           "dgrad x=8x32x16x16 w=32x32x3x3 alpha=-2 dtype=f16 layout=nhwc"}) {
    INFO(std::string(line));
    check_every_route(context, parse_case(line).graph);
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
