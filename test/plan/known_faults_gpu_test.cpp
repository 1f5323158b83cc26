// Problems that some engine takes and gets wrong. No route may use that engine.
#include <doctest/doctest.h>

#include "core/text.hpp"
#include "runtime/link.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

void check_every_route(Context& context, const Graph& graph,
                       Precision precision = Precision::exact) {
  const GraphData& data = data_of(graph);
  for (const Route& route :
       every_route(backend::Handle::borrow(context.raw()), data, Policy{}.precision(precision))) {
    const Verdict verdict =
        check_plan(context, data, link_route(context, data, route), {precision});
    CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", route.report.text());
  }
}

void check_every_route(Context& context, const std::string& line) {
  INFO(line);
  const Case parsed = parse_case(line);
  check_every_route(context, parsed.graph, parsed.policy.precision());
}

TEST_CASE("misaligned fusions and weight gradients are right on every route") {
  Context context;
  for (const char* line : {
           "conv x=8x64x13 w=64x8x3 groups=8 pad=1 dtype=f16 layout=nhwc y.offset=1 then=bias",
           "conv x=8x32x16x16 w=32x32x3x3 dtype=f16 layout=nhwc x.offset=1 then=bias,relu",
           "wgrad x=8x32x16x16 w=32x32x3x3 layout=nhwc x.offset=1",
           "wgrad x=8x32x16x16 w=32x32x3x3 layout=nhwc w.offset=1 beta=1",
       }) {
    check_every_route(context, line);
  }
}

TEST_CASE("a large scaled convolution ignores its old output on every route") {
  Context context;
  for (const char* line : {"conv x=8x32x16x16 w=32x32x3x3 alpha=-2",
                           "dgrad x=8x32x16x16 w=32x32x3x3 alpha=-2 dtype=f16 layout=nhwc"}) {
    check_every_route(context, line);
  }
}

TEST_CASE("a true convolution whose filter covers its input is flipped on every route") {
  Context context;
  for (const char* line : {
           "conv x=32x8x1x2 w=16x8x1x2 stride=2 dtype=bf16 y.dtype=f32",
           "conv x=5x64x3x3 w=8x64x3x3 dtype=f16",
           "dgrad x=5x32x4x5 w=16x32x4x5 precision=tf32",
           "dgrad x=32x32x4x2 w=64x32x4x2 dtype=bf16 x.dtype=f32",
       }) {
    check_every_route(context, cat(line, " flip=1 layout=nhwc"));
  }
}

TEST_CASE("a fused activation is right on sums in the hundreds") {
  Context context;
  for (const char* activation : {"tanh", "sigmoid", "elu"}) {
    for (const char* form : {"", " dtype=f16 layout=nhwc"})
      check_every_route(context,
                        cat("conv x=2x4096x4x4 w=32x4096x3x3 then=bias,", activation, form));
  }
}

TEST_CASE("a matmul's epilogue keeps its type, its accuracy and its batch on every route") {
  Context context;
  for (const char* line : {
           "matmul a=3x16x16 b=3x16x7 precision=tf32 then=relu c.dtype=bf16",
           "matmul a=3x7x24 b=3x24x8 precision=tf32 then=gelu c.dtype=f64",
           "matmul a=1x8x8 b=1x8x16 dtype=f64 then=gelu",
           "matmul a=3x1x8 b=3x8x1 dtype=bf16 then=add",
           "matmul a=3x17x6 b=3x6x15 b.strides=6x1x18 precision=tf32 then=relu c.strides=1x3x51",
           "matmul a=14x15x8 b=14x8x12 dtype=bf16 then=sub@2 c.strides=1x14x210",
       }) {
    check_every_route(context, line);
  }
}

TEST_CASE("a product as the last operand is right on every route") {
  Context context;
  for (const char* product :
       {"conv x=1x16x12x12 w=16x1x3x3 groups=16 stride=2 pad=2x0",
        "conv x=1x16x12x12 w=16x16x3x3 pad=2x0", "dgrad x=2x16x12x12 w=16x16x3x3"}) {
    for (const char* type : {"f32", "f16"}) {
      check_every_route(context, cat(product, " layout=nhwc then=relu_backward@2 dtype=", type));
    }
  }
}

TEST_CASE("a launch that cuDNN refuses names the engine and the remedy") {
  Context context;
  const Case problem = parse_case("conv x=2x4x8x8 w=4x4x3x3");
  const Plan plan = compile(context, problem.graph);
  const std::string engine = cat("conv engine ", plan.report().steps.at(0).engine.value().index);
  const test::CallLog log(test::failing("cudnnBackendExecute", 0, CUDNN_STATUS_NOT_SUPPORTED));
  test::expect_error(ErrorKind::library_call, {engine, "Policy::ban"},
                     [&] { return check_plan(context, data_of(problem.graph), plan); });
}

TEST_CASE("tuning an f64 convolution tries no knob that has no kernel") {
  Context context;
  for (const char* line : {"conv x=4x8x6x5 w=8x8x3x3 layout=nhwc dtype=f64",
                           "conv x=4x3x6x5 w=32x3x3x3 dtype=f64 then=bias"}) {
    INFO(std::string(line));
    test::checked(context, parse_case(line).graph, Policy{}.tune({std::chrono::seconds(2), {}}));
  }
}

TEST_CASE("tuning a large weight gradient runs no engine that faults") {
  Context context;
  const Case problem = parse_case("wgrad x=8x54x13x40x40 w=54x1x3x3x3 pad=1 groups=54");
  test::checked(context, problem.graph, Policy{}.tune({std::chrono::seconds(5), {}}));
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
    check_every_route(context, line);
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
