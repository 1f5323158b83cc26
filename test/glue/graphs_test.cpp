#include <doctest/doctest.h>

#include <cudnnkit/plan.hpp>

#include "core/names.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "route_check/check.hpp"

// Graphs that run as glue alone, against the reference.
namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

constexpr DataType all_types[] = {f16, bf16, f32, f64};

void expect_right(Context& context, const Graph& graph) {
  const Plan plan = compile(context, graph);
  INFO(plan.report().text());
  for (const Report::Step& step : plan.report().steps) CHECK_FALSE(step.engine.has_value());
  const Verdict verdict = check_plan(context, data_of(graph), plan);
  CHECK_MESSAGE(verdict.passed(), verdict.message);
}

Value apply_mode(Graph& graph, Mode mode, const Value& a, const Value& b) {
  const auto positive = [&](const Value& x) {
    return graph.add(graph.pointwise(Mode::abs, x), graph.literal(0.5));
  };
  // Few values, so that zeros and equal pairs occur.
  const auto coarse = [&](const Value& x) { return graph.pointwise(Mode::floor, x); };
  switch (mode) {
    case Mode::log:
    case Mode::reciprocal:
    case Mode::rsqrt:
    case Mode::sqrt:
      return graph.pointwise(mode, positive(a));
    case Mode::div:
      return graph.div(a, positive(b));
    case Mode::mod:
    case Mode::floor_mod:
      return graph.pointwise(mode, a, graph.literal(0.375));
    case Mode::pow:
      return graph.pointwise(mode, positive(a), b);
    case Mode::logical_not:
      return graph.pointwise(mode, coarse(a));
    case Mode::select:
      return graph.pointwise(mode, a, b, coarse(a));
    default:
      break;
  }
  if (mode >= Mode::equal && mode <= Mode::logical_or) {
    return graph.pointwise(mode, coarse(a), coarse(b));
  }
  return operand_count(mode) == 1 ? graph.pointwise(mode, a) : graph.pointwise(mode, a, b);
}

TEST_SUITE("glue") {
  TEST_CASE("every mode in every type") {
    Context context;
    for (const DataType type : all_types) {
      INFO(name_of(type));
      Graph graph(type);
      const Value a = graph.input("a", {17, 23});
      const Value b = graph.input("b", {17, 23}, transposed);
      for (int i = 0; i <= static_cast<int>(Mode::floor_mod); ++i) {
        const auto mode = static_cast<Mode>(i);
        graph.output(name_of(mode), apply_mode(graph, mode, a, b));
      }
      expect_right(context, graph);
    }
  }

  TEST_CASE("the parameters of activations") {
    Context context;
    Graph graph;
    const Value x = graph.input("x", {501});
    const Value dy = graph.input("dy", {501});
    const auto tuned = [](Mode mode) {
      if (mode == Mode::relu || mode == Mode::relu_backward)
        return Pointwise(mode).lower_clip(-0.25).upper_clip(0.5).slope(0.1);
      return mode == Mode::elu || mode == Mode::elu_backward ? Pointwise(mode).alpha(1.5)
                                                             : Pointwise(mode).beta(-3);
    };
    for (const Mode mode : {Mode::relu, Mode::elu, Mode::softplus, Mode::swish}) {
      graph.output(name_of(mode), graph.pointwise(tuned(mode), x));
    }
    for (const Mode mode :
         {Mode::relu_backward, Mode::elu_backward, Mode::softplus_backward, Mode::swish_backward}) {
      graph.output(name_of(mode), graph.pointwise(tuned(mode), dy, x));
    }
    expect_right(context, graph);
  }

  TEST_CASE("copies between layouts and types") {
    struct Copy {
      Dims dims;
      Storage from;
      Storage to;
    };
    const Copy copies[] = {
        {{3, 136, 28, 28}, Storage().type(f16), Storage(channels_last).type(f16)},
        {{2, 72, 20, 20}, Storage(channels_last).type(bf16), Storage().type(f32)},
        {{2, 3, 64, 64}, {}, channels_last},
        {{260, 268}, transposed, {}},
        {{131, 257}, Storage(transposed).type(f64), Storage().type(bf16)},
        {{201, 199}, Storage().type(f16), Storage(Layout::strided({208, 1})).type(f16)},
        {{200, 200}, Storage().alignment(4), Storage().type(f16)},
        {{200, 200}, Storage().type(f64), Storage().type(f16).alignment(4)},
        {{40, 40}, Layout::strided({0, 3}), Layout::strided({2, 81})},
        {{2, 2, 2, 3, 2, 1, 2, 2, 3, 2, 2, 2}, channels_last, transposed},
        {{}, {}, Storage().type(f64)},
    };
    Context context;
    for (const Copy& copy : copies) {
      INFO(cat(copy.dims));
      Graph graph;
      graph.output("y", graph.input("x", copy.dims, copy.from), copy.to);
      expect_right(context, graph);
    }
  }

  TEST_CASE("one run with broadcasts, numbers, positions, two outputs and an update") {
    Context context;
    Graph graph(f16);
    const Value x = graph.input("x", {4, 40, 20, 20});
    const Value row = graph.pointwise(Pointwise(Mode::index).axis(2), x);
    const Value biased = graph.bias(graph.mul(x, graph.scalar("scale")), graph.input("b", {40}));
    graph.output("y", graph.relu(biased), channels_last);
    graph.output("z", graph.add(biased, row), Storage().type(f32));
    graph.update(x, graph.sub(biased, graph.literal(0.25)));
    expect_right(context, graph);
  }

  TEST_CASE("a long run") {
    Context context;
    Graph graph;
    const Value x = graph.input("x", {9000});
    Value y = x;
    for (int i = 0; i < 60; ++i) y = graph.add(graph.mul(y, graph.literal(0.5)), x);
    graph.output("y", y);
    expect_right(context, graph);
  }

  TEST_CASE("reductions") {
    struct Reduction {
      ReduceMode mode;
      DataType type;
      Dims dims;
      Layout layout;
      Dims axes;
    };
    const Reduction reductions[] = {
        {ReduceMode::sum, f32, {16, 32, 14, 14}, packed, {0, 2, 3}},
        {ReduceMode::sum, f16, {8, 35, 9, 9}, channels_last, {0, 2, 3}},
        {ReduceMode::sum, f32, {100003}, packed, {0}},
        {ReduceMode::mean, bf16, {37, 1000}, packed, {1}},
        {ReduceMode::mean, f64, {128, 512}, packed, {0}},
        {ReduceMode::mean, f32, {5, 6, 7}, Layout::strided({0, 20, 2}), {0, 1}},
        {ReduceMode::max, f32, {128, 10}, packed, {1}},
        {ReduceMode::max, f16, {3, 5, 7, 11, 2}, transposed, {1, 3}},
        {ReduceMode::min, f64, {3, 4099}, packed, {0}},
        {ReduceMode::min, bf16, {33, 65}, transposed, {0, 1}},
    };
    Context context;
    for (const Reduction& reduction : reductions) {
      INFO(cat(name_of(reduction.mode), " of ", reduction.dims, " over ", reduction.axes));
      Graph graph(reduction.type);
      const Value x = graph.input("x", reduction.dims, reduction.layout);
      graph.output("y", graph.reduce(reduction.mode, x, reduction.axes));
      expect_right(context, graph);
    }
  }

  TEST_CASE("long rows that begin at every place in a pack") {
    Context context;
    for (const DataType type : {f16, f32}) {
      // The first fits in registers, and the last is padded so that only some tensors share packs.
      for (const auto& [length, stride] : {std::pair{1027, 1027}, {40001, 40001}, {2050, 2053}}) {
        Graph graph(type);
        const Value x = graph.input("x", {9, length}, Layout::strided({stride, 1}));
        INFO(cat(type, " rows of ", x.dims()[1]));
        const Value dy = graph.input("dy", x.dims());
        graph.output("softmax", graph.softmax(x, 1));
        graph.output("wide", graph.log_softmax(x, 1), Storage().type(f32));
        graph.output("mean", graph.reduce(ReduceMode::mean, x, {1}));
        graph.output("normed", graph.rms_norm(x, graph.input("scale", {length})));
        graph.update(dy, graph.softmax_backward(dy, x, 1));
        expect_right(context, graph);
      }
    }
  }

  TEST_CASE("pools and their gradients") {
    struct Pooling {
      DataType type;
      Dims dims;
      Layout layout;
      Pool pool;
    };
    const Pooling poolings[] = {
        {f32, {2, 3, 9, 8}, packed, Pool(PoolMode::max, 2)},
        {f16, {2, 5, 11, 13}, channels_last, Pool(PoolMode::max, 3).stride(2).padding(1)},
        {bf16, {1, 2, 5, 6, 7}, packed, Pool(PoolMode::max, {2, 3, 2}).stride(1)},
        {f64, {3, 2, 31}, transposed, Pool(PoolMode::average, 2).stride(3).padding(1)},
        {f32, {2, 3, 9, 9}, packed, Pool(PoolMode::average, 9)},
        {f32,
         {2, 3, 4, 7, 6},
         channels_last,
         Pool(PoolMode::average_without_padding, 3).stride(2).padding({0, 1, 2}).post_padding(1)},
    };
    Context context;
    for (const Pooling& pooling : poolings) {
      INFO(cat(name_of(pooling.pool.mode()), " of ", pooling.dims));
      Graph graph(pooling.type);
      const Value x = graph.input("x", pooling.dims, pooling.layout);
      const Value y = graph.output("y", graph.pool(x, pooling.pool), pooling.layout);
      const Value dy = graph.input("dy", y.dims());
      graph.output("dx", graph.pool_backward(dy, x, pooling.pool), pooling.layout);
      expect_right(context, graph);
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
