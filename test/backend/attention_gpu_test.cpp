// The options of attention that random inputs cannot check.
#include <numeric>

#include "backend/by_name.hpp"
#include "backend/each_engine.hpp"

namespace cudnnkit::backend {

namespace {

using namespace test;
constexpr DataType int32 = DataType::int32;
constexpr double f16_limit = 2e-3;
constexpr std::int64_t length = 128;
constexpr std::int64_t head = 32;

struct Padded : AttentionTensors {
  Padded() : AttentionTensors({2, 2, length, head}, {2, 2, length, head}) {}

  Tensor queries = tensor("queries", {2, 1, 1, 1}, int32);
  Tensor keys = tensor("keys", {2, 1, 1, 1}, int32);
  Contents lengths{{"queries", {100, 37}}, {"keys", {128, 77}}};
};

// The rows of a packed [2, 2, length, head] tensor that lie within each sample's length.
Numbers within(const Numbers& all, const Numbers& lengths) {
  Numbers kept;
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(all.size()); ++i) {
    const std::int64_t row = i / head % length;
    if (static_cast<double>(row) < lengths[i / (2 * length * head)]) kept.push_back(all[i]);
  }
  return kept;
}

TEST_CASE("attention with lengths is right within them, in both passes") {
  const Handle handle;
  const Padded t;
  for (const std::optional<Corner> corner :
       {std::optional<Corner>{}, std::optional(Corner::bottom_right)}) {
    for (AttentionBuilder builder : {t.forward(), t.backward()}) {
      if (corner) builder.causal(*corner);
      const OperationGraph graph = graph_of(handle, builder.lengths(t.queries, t.keys).build());
      const Contents inputs = completed(graph, t.lengths);
      for (const ExecutionPlan& plan : plans_of(graph, "attention with lengths")) {
        const Contents got = Launch(plan, inputs).run();
        for (const auto& output : reference_of(graph, inputs)) {
          const Numbers& lengths =
              inputs.at(output.first == "dk" || output.first == "dv" ? "keys" : "queries");
          INFO(output.first, corner ? ", causal" : "");
          CHECK(relative_error(within(got.at(output.first), lengths),
                               within(output.second, lengths)) < f16_limit);
        }
      }
    }
  }
}

TEST_CASE("paged attention reads the pages that its tables name") {
  const Handle handle;
  const Padded t;
  const OperationGraph plain = graph_of(handle, t.forward().lengths(t.queries, t.keys).build());
  Contents inputs = completed(plain, t.lengths);
  const Numbers expected = within(reference_of(plain, inputs).at("o"), inputs.at("queries"));

  constexpr std::int64_t page = 32;
  const Numbers table = inputs["table"] = {5, 2, 7, 0, 3, 6, 1, 4};
  for (const std::string name : {"k", "v"}) {
    Numbers& pages = inputs[name + "_pages"] = inputs.at(name);
    for (std::int64_t i = 0; i < static_cast<std::int64_t>(pages.size()); ++i) {
      const Dims at = detail::index_at(i, t.k.dims());
      const auto number = static_cast<std::int64_t>(table[at[0] * 4 + at[2] / page]);
      pages[((number * 2 + at[1]) * page + at[2] % page) * head + at[3]] = inputs.at(name)[i];
    }
  }
  const Tensor k = tensor("k_pages", {8, 2, page, head}, f16);
  const Tensor v = tensor("v_pages", {8, 2, page, head}, f16);
  const Tensor k_table = tensor("table", {2, 1, 4, 1}, int32);
  const Tensor v_table = tensor("table", {2, 1, 4, 1}, int32);
  std::vector<Operations> forms{AttentionBuilder::forward(t.q, k, v, t.o)
                                    .lengths(t.queries, t.keys)
                                    .paged(k_table, v_table)
                                    .build()};
  if (promises_engines(handle))
    forms.push_back({SdpaBuilder::forward(t.q, k, v, t.o)
                         .lengths(t.queries, t.keys)
                         .paged(k_table, v_table)
                         .build()});
  for (const Operations& form : forms) {
    for (const ExecutionPlan& plan : plans_of(graph_of(handle, form), "paged attention"))
      CHECK(relative_error(within(Launch(plan, inputs).run().at("o"), inputs.at("queries")),
                           expected) < f16_limit);
  }
}

TEST_CASE("ragged attention finds each sample at its offset") {
  const Handle handle;
  Padded t;
  t.lengths["keys"] = t.lengths["queries"];
  const Dims dims = t.q.dims();
  const Dims strides{length * 2 * head, head, 2 * head, 1};
  const OperationGraph plain = graph_of(handle, t.forward().lengths(t.queries, t.keys).build());
  Contents inputs = completed(plain, t.lengths);
  const Numbers offsets = inputs["offsets"] = {0, 100 * 2 * head, 137 * 2 * head};
  const auto with_no_gaps = [&](const Numbers& padded) {
    Numbers ragged(static_cast<std::size_t>(offsets.back()));
    for (std::int64_t i = 0; i < element_count(dims); ++i) {
      const Dims at = detail::index_at(i, dims);
      const auto place = static_cast<std::size_t>(offsets[at[0]]) +
                         detail::offset_of({0, at[1], at[2], at[3]}, strides);
      if (static_cast<double>(place) < offsets[at[0] + 1]) ragged[place] = padded[i];
    }
    return ragged;
  };
  const Numbers expected = with_no_gaps(reference_of(plain, inputs).at("o"));
  for (const char* name : {"q", "k", "v"}) inputs[name] = with_no_gaps(inputs[name]);

  const auto ragged = [&](const char* name) {
    return TensorBuilder(name, f16, dims)
        .strides(strides)
        .ragged(tensor("offsets", {3, 1, 1, 1}, int32))
        .build();
  };
  const Operations operations =
      AttentionBuilder::forward(ragged("q"), ragged("k"), ragged("v"), ragged("o"))
          .lengths(t.queries, t.keys)
          .build();
  for (const ExecutionPlan& plan : plans_of(graph_of(handle, operations), "ragged attention")) {
    Numbers o = Launch(plan, inputs).run().at("o");
    o.resize(expected.size());
    CHECK(relative_error(o, expected) < f16_limit);
  }
}

// Both passes of attention whose weights are multiplied by `mask` and scaled.
Graph attention_with_mask(const Padded& t, double keep) {
  Graph graph(f64);
  const auto input = [&](const Tensor& like) { return graph.input(like.name(), like.dims()); };
  const Value q = input(t.q), k = input(t.k), v = input(t.v), d_o = input(t.gradients.d_o);
  const Value factor = graph.div(graph.input("mask", {2, 2, length, length}), graph.literal(keep));
  const Value weights = graph.softmax(graph.matmul(q, graph.transpose(k)), -1);
  const Value kept = graph.mul(weights, factor);
  const Value ds =
      graph.softmax_backward(graph.mul(graph.matmul(d_o, graph.transpose(v)), factor), weights, -1);
  graph.output("o", graph.matmul(kept, v));
  graph.output("dv", graph.matmul(graph.transpose(kept), d_o));
  graph.output("dq", graph.matmul(ds, k));
  graph.output("dk", graph.matmul(graph.transpose(ds), q));
  return graph;
}

TEST_CASE("dropout keeps its share of the weights, and the same ones in both passes") {
  const Handle handle;
  const Padded t;
  const auto graph_with = [&](AttentionBuilder builder) {
    const Dims one{1, 1, 1, 1};
    return graph_of(handle, builder.scale(1)
                                .dropout(0.25, tensor("seed", one, DataType::int64),
                                         tensor("offset", one, DataType::int64))
                                .build());
  };
  const OperationGraph forward = graph_with(
      t.forward().statistics(t.statistics).dropout_mask(tensor("mask", {2, 2, length, length})));
  const OperationGraph backward = graph_with(t.backward());
  for (const ExecutionPlan& plan : plans_of(forward, "dropout")) {
    const Contents state = completed(
        backward, Launch(plan, completed(forward, {{"seed", {11}}, {"offset", {4}}})).run());
    const Numbers& mask = state.at("mask");
    CHECK(std::accumulate(mask.begin(), mask.end(), 0.0) / static_cast<double>(mask.size()) ==
          doctest::Approx(0.75).epsilon(0.01));
    const Contents expected = reference_of(attention_with_mask(t, 0.75), state);
    CHECK(relative_error(state.at("o"), expected.at("o")) < f16_limit);
    for (const ExecutionPlan& second : plans_of(backward, "the gradient of dropout")) {
      const Contents got = Launch(second, state).run();
      for (const char* name : {"dq", "dk", "dv"})
        CHECK(relative_error(got.at(name), expected.at(name)) < f16_limit);
    }
  }
}

}  // namespace

}  // namespace cudnnkit::backend
