// What `compile` and `Graph::apply` make of the builders' graphs.
#include <doctest/doctest.h>

#include "backend/catalogue.hpp"
#include "backend/graph_state.hpp"
#include "backend/problems.hpp"
#include "core/hash.hpp"
#include "ops/subgraph.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"

namespace cudnnkit::backend {

namespace {

using test::expect_error;
using test::graph_of;

using test::passing;
using test::tensor;

DeviceProfile v100() { return DeviceProfile::named("v100"); }

// The same operation, as if the user had made its descriptor.
Operation as_raw(const Operation& operation) {
  return {operation.descriptor(), operation.inputs(), operation.outputs()};
}

TEST_CASE("every sample of the builders has a right route on cards that lack its engine") {
  for (const auto& samples : {test::norm_samples(), test::attention_samples(),
                              test::other_samples(), test::newer_samples()}) {
    for (const test::Sample& sample : samples) {
      const Graph graph = detail::graph_of(graph_of(v100(), sample.build()));
      for (const char* card : {"p100", "v100", "t4"}) {
        INFO(sample.name, " on ", std::string(card));
        test::replayed(graph, {}, card);
      }
    }
  }
}

TEST_CASE("a graph with an engine runs as given, whichever card it was built for") {
  const Report report = explain(DeviceProfile::named("a100"), test::SmallConv().on(v100()));
  REQUIRE(report.steps.size() == 1);
  CHECK(report.steps[0].engine->operation == OperationKind::conv);
  CHECK(report.rewrites.empty());
}

TEST_CASE("a graph with no engine falls back, and first_plan says so") {
  const OperationGraph graph = graph_of(
      v100(), {MatmulBuilder(tensor("a", {1, 8, 4}), tensor("b", {1, 4, 6}), tensor("c", {1, 8, 6}))
                   .build()});
  expect_error(ErrorKind::no_route, {"cudnnkit::compile takes this same graph"},
               [&] { return first_plan(graph); });
  const Report report = explain(v100(), graph);
  CHECK(test::applied(report, "decompose"));
  test::expect_words(report.text(), {"as the builders gave it"});
  CHECK(explain(v100(), graph, Policy{}.forbid(Feature::rewriting)).failure);
}

TEST_CASE("a raw operation runs if it has an engine, and is otherwise named in the error") {
  const test::SmallConv conv;
  CHECK(explain(v100(), graph_of(v100(), {as_raw(conv.on(v100()).operations()[0])})).steps.size() ==
        1);

  const Operation matmul =
      MatmulBuilder(tensor("a", {1, 8, 4}), tensor("b", {1, 4, 6}), tensor("c", {1, 8, 6})).build();
  const OperationGraph graph = graph_of(v100(), {as_raw(matmul)});
  test::expect_words(explain(v100(), graph).failure.value(),
                     {"matmul", "c [1,8,6]", "raw descriptor", "no fallback"});
  expect_error(ErrorKind::no_route, {"no fallback for it either"},
               [&] { return first_plan(graph); });
}

TEST_CASE("a virtual tensor is rounded to its declared type in a fallback") {
  const Tensor rounded = passing("rounded", {4, 5}, bf16);
  const detail::Route route = test::replayed(detail::graph_of(graph_of(
      v100(), {PointwiseBuilder(PointwiseMode::exp, {tensor("x", {4, 5})}, rounded).build(),
               PointwiseBuilder(PointwiseMode::neg, {rounded}, tensor("y", {4, 5})).build()})));
  bool has_bf16 = false;
  for (const detail::Step& step : route.steps) {
    for (const detail::Node& node : step.region.nodes) has_bf16 |= node.result().type == bf16;
  }
  CHECK(has_bf16);
}

TEST_CASE("a Graph holds a graph of the builders, and converts what goes into it") {
  const test::SmallConv conv(f16, channels_last);
  const OperationGraph inner = conv.on(v100());
  Graph graph;
  const Value x = graph.relu(graph.input("x", conv.x.dims()));
  const Value w = graph.constant("w", conv.w.dims());
  const Value once = graph.apply(inner, {{conv.x, x}, {conv.w, w}}, {conv.y})[0];
  graph.output("y", graph.apply(inner, {{conv.w, w}, {conv.x, graph.tanh(once)}}, {conv.y})[0]);
  CHECK(once.type() == f16);
  CHECK_FALSE(test::applied(test::replayed(graph, {}, "a100").report, "decompose"));

  const std::string before = detail::key_of(detail::data_of(graph));
  const auto refused = [&](std::initializer_list<std::string> words,
                           const std::vector<std::pair<Tensor, Value>>& inputs,
                           const Tensor& output) {
    expect_error(ErrorKind::invalid_problem, words,
                 [&] { return graph.apply(inner, inputs, {output}); });
  };
  refused({"x [2,16,12,12]", "two values"}, {{conv.x, x}, {conv.x, x}}, conv.y);
  refused({"should have the sizes"}, {{conv.x, w}, {conv.w, w}}, conv.y);
  refused({"does not write x"}, {{conv.x, x}, {conv.w, w}}, conv.x);
  refused({"not an input"}, {{conv.x, x}, {conv.w, w}, {conv.y, x}}, conv.y);
  CHECK(detail::key_of(detail::data_of(graph)) == before);
}

TEST_CASE("a Graph declares the tensors of the builders that it is not given") {
  Graph graph(f16);
  const Value x = graph.relu(graph.input("x", {1, 4, 64}));
  const Tensor rows = TensorBuilder(x).build();
  const Tensor codes = tensor("codes", {1, 64, 8}, DataType::int4, transposed);
  const Operation weights =
      BlockScaleBuilder::dequantize(codes, tensor("scales", {1, 2, 8}, f16), {32, 1}, f16).build();
  const OperationGraph inner =
      graph_of(v100(), {MatmulBuilder(rows, weights, tensor("y", {1, 4, 8}, f16)).build()});
  graph.constant(codes);
  graph.output("y", graph.apply(inner, {{rows, x}})[0]);
  graph.output("again", graph.apply(inner, {{rows, graph.tanh(x)},
                                            {codes, graph.input("other", codes.dims())}})[0]);
  test::replayed(graph);
  std::vector<std::string> bound;
  for (const auto& [declared, value] : detail::data_of(graph).tensors)
    bound.push_back(declared.name());
  CHECK(bound == std::vector<std::string>{"codes", "scales"});
  expect_error(ErrorKind::invalid_problem, {"already declared"},
               [&] { return graph.input(codes); });
}

TEST_CASE(
    "a graph's fingerprint, which stored plans hold, does not depend on ids and never changes") {
  const auto hash = [](const test::SmallConv& conv) {
    return detail::stable_hash(detail::fingerprint_of(detail::state_of(conv.on(v100())).recipe));
  };
  CHECK(hash(test::SmallConv()) == 2953753931767675022U);
  CHECK(hash(test::SmallConv()) == hash(test::SmallConv()));
  CHECK(hash(test::SmallConv()) != hash(test::SmallConv(f32, channels_last)));
}

}  // namespace

}  // namespace cudnnkit::backend
