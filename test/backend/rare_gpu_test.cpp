// The operations that random inputs cannot check, or that have no fallback to compare with.
#include "backend/by_name.hpp"
#include "backend/each_engine.hpp"

namespace cudnnkit::backend {

namespace {

using namespace test;
constexpr DataType int8 = DataType::int8;
constexpr DataType int32 = DataType::int32;

TEST_CASE("bilinear resampling gives x at half of each index") {
  const OperationGraph graph =
      graph_of(Handle(), {ResampleBuilder::forward(ResampleMode::bilinear,
                                                   tensor("x", {1, 8, 5, 6}, f32, channels_last),
                                                   tensor("y", {1, 8, 10, 12}, f32, channels_last))
                              .build()});
  const Contents inputs = completed(graph, {});
  Numbers expected;
  Dims at{0, 0, 0};
  do {
    double sum = 0;
    for (const std::int64_t row : {at[0] / 2, std::min<std::int64_t>((at[0] + 1) / 2, 4)}) {
      for (const std::int64_t column : {at[1] / 2, std::min<std::int64_t>((at[1] + 1) / 2, 5)})
        sum += inputs.at("x")[(row * 6 + column) * 8 + at[2]];
    }
    expected.push_back(sum / 4);
  } while (detail::advance(at, {10, 12, 8}));
  for (const ExecutionPlan& plan : plans_of(graph, "bilinear resampling"))
    CHECK(relative_error(Launch(plan, inputs).run().at("y"), expected) < 2e-5);
}

TEST_CASE("the indices of a max pooling lead its gradient to each maximum") {
  const Handle handle;
  const Pool pool(PoolMode::max, 2);
  const auto image = [](const char* name, std::int64_t size, DataType type = f32) {
    return tensor(name, {2, 16, size, size}, type, channels_last);
  };
  const OperationGraph forward =
      graph_of(handle, {PoolBuilder::forward(image("x", 8), image("y", 4), pool)
                            .indices(image("indices", 4, int8))
                            .build()});
  const OperationGraph backward =
      graph_of(handle, {PoolBuilder::backward(image("dy", 4), image("dx", 8), pool)
                            .indices(image("indices", 4, int8))
                            .build()});
  // The results are shown in memory order.
  Graph twin;
  const Value x = input_like(twin, image("x", 8));
  twin.output("y", twin.transpose(twin.pool(x, pool), {0, 2, 3, 1}));
  twin.output("dx", twin.transpose(twin.pool_backward(input_like(twin, image("dy", 4)), x, pool),
                                   {0, 2, 3, 1}));
  for (const ExecutionPlan& plan : plans_of(forward, "pooling with indices")) {
    const Contents state = completed(backward, Launch(plan, completed(forward, {})).run());
    const Contents expected = reference_of(twin, state);
    CHECK(state.at("y") == expected.at("y"));
    for (const ExecutionPlan& second : plans_of(backward, "its gradient"))
      CHECK(relative_error(Launch(second, state).run().at("dx"), expected.at("dx")) == 0);
  }
}

TEST_CASE("a grouped matmul gives each token its expert's weights") {
  if (detail::cudnn_version() < detail::Version{9, 15, 0})
    return report_skipped("a grouped matmul needs cuDNN 9.15");
  const Tensor tokens = tensor("tokens", {1, 96, 64}, f16);
  const Tensor weights = tensor("weights", {3, 64, 32}, f16, transposed);
  const OperationGraph graph =
      graph_of(Handle(), {GroupedMatmulBuilder(tokens, weights, tensor("starts", {3, 1, 1}, int32),
                                               tensor("y", {1, 96, 32}, f16))
                              .build()});
  const Contents inputs = completed(graph, {{"starts", {0, 10, 61}}});
  Graph twin;
  const Value all = twin.matmul(input_like(twin, tokens), input_like(twin, weights));
  const auto part = [&](std::int64_t expert, std::int64_t begin, std::int64_t end) {
    return twin.slice(twin.slice(all, 0, expert, expert + 1), 1, begin, end);
  };
  twin.output("y", twin.concat({part(0, 0, 10), part(1, 10, 61), part(2, 61, 96)}, 1));
  for (const ExecutionPlan& plan : plans_of(graph, "a grouped matmul"))
    CHECK(relative_error(Launch(plan, inputs).run().at("y"), reference_of(twin, inputs).at("y")) <
          2e-3);
}

TEST_CASE("the statistics of a batch norm are finalized from their sums") {
  const auto vector = [](const char* name) {
    return tensor(name, {1, 32, 1, 1}, f32, channels_last);
  };
  const RunningStatistics running{vector("old_mean"), vector("old_variance"), vector("new_mean"),
                                  vector("new_variance"),
                                  TensorBuilder("momentum", f32, {1, 1, 1, 1}).fixed(0.1).build()};
  const OperationGraph graph = graph_of(
      Handle(),
      {BatchNormFinalizeBuilder(
           {vector("sum"), vector("square_sum"), vector("scale"), vector("bias")}, 20,
           {vector("multiplier"), vector("addend"), vector("mean"), vector("inverse_variance")})
           .running(running)
           .build()});
  const Contents inputs = completed(graph, {{"square_sum", Numbers(32, 7)}});
  for (const ExecutionPlan& plan : plans_of(graph, "batch_norm_finalize")) {
    const Contents got = Launch(plan, inputs).run();
    for (const auto& output : reference_of(graph, inputs))
      CHECK_MESSAGE(relative_error(got.at(output.first), output.second) < 2e-5, output.first);
  }
}

TEST_CASE("a convolution of int8 vectors equals that of their elements") {
  const Handle handle;
  // With one vector of channels, NC/4HW4 is channels_last.
  const auto vectors = [](const char* name, const Dims& dims) {
    return TensorBuilder(name, int8, dims).vectorized(1, 4).build();
  };
  const OperationGraph graph =
      graph_of(handle, {ConvBuilder::forward(vectors("x", {2, 1, 6, 6}), vectors("w", {4, 1, 3, 3}),
                                             vectors("y", {2, 1, 4, 4}))
                            .build()});
  const Contents inputs = completed(graph, {});
  Graph twin;
  twin.output("y", twin.transpose(twin.conv(twin.input("x", {2, 4, 6, 6}, channels_last),
                                            twin.input("w", {4, 4, 3, 3}, channels_last)),
                                  {0, 2, 3, 1}));
  for (const ExecutionPlan& plan : plans_of(graph, "a vectorized convolution"))
    CHECK(Launch(plan, inputs).run().at("y") == reference_of(twin, inputs).at("y"));
}

TEST_CASE("a matmul's depth can be overridden for each entry of the batch") {
  Context context;
  const Tensor a = tensor("a", {2, 32, 64}, f16);
  const Tensor b = tensor("b", {2, 64, 32}, f16);
  const OperationGraph graph =
      graph_of(Handle::borrow(context.raw()), {MatmulBuilder(a, b, tensor("c", {2, 32, 32}, f16))
                                                   .depth(tensor("depth", {2, 1, 1}, int32))
                                                   .build()});
  const Contents inputs = completed(graph, {{"depth", {64, 24}}});
  Graph twin;
  const Value first = input_like(twin, a), second = input_like(twin, b);
  const auto entry = [&](std::int64_t i, std::int64_t depth) {
    return twin.matmul(twin.slice(twin.slice(first, 0, i, i + 1), 2, 0, depth),
                       twin.slice(twin.slice(second, 0, i, i + 1), 1, 0, depth));
  };
  twin.output("c", twin.concat({entry(0, 64), entry(1, 24)}, 0));
  const Numbers expected = reference_of(twin, inputs).at("c");
  CHECK(relative_error(reference_of(graph, inputs).at("c"), expected) < 2e-3);
  // Every engine would sum over the whole depth.
  CHECK(plan_of_each_engine(graph).empty());
  checked(context, detail::graph_of(graph));
}

TEST_CASE("no engine that is allowed writes past a 16-bit pooling") {
  const Handle handle;
  for (const DataType type : {f16, bf16}) {
    for (const PoolMode mode : {PoolMode::average, PoolMode::max}) {
      const OperationGraph graph =
          graph_of(handle, {PoolBuilder::forward(tensor("x", {3, 24, 8, 4}, type, channels_last),
                                                 tensor("y", {3, 24, 4, 2}, type, channels_last),
                                                 Pool(mode, 3).stride(2).padding(1))
                                .build()});
      for (const ExecutionPlan& plan : plan_of_each_engine(graph))
        expect_right(plan, detail::graph_of(graph));
      Context context;
      checked(context, detail::graph_of(graph));
    }
  }
}

TEST_CASE("graphs of which an engine would leave a result unwritten are right") {
  Context context;
  const Handle handle = Handle::borrow(context.raw());
  const Tensor product = tensor("product", {2, 64, 8, 8}, f32, channels_last);
  const Operations pooled{
      ConvBuilder::forward(tensor("x", {2, 32, 8, 8}, f16, channels_last),
                           tensor("w", {64, 32, 1, 1}, f16, channels_last), product)
          .build(),
      PoolBuilder::forward(product, tensor("y", {2, 64, 4, 4}, f16, channels_last),
                           Pool(PoolMode::average, 3).stride(2).padding(1))
          .build()};
  checked(context, detail::graph_of(graph_of(handle, pooled)));
  const Tensor thin = passing("thin", {2, 24, 8});
  const Operations twice{
      MatmulBuilder(tensor("a", {2, 24, 64}), tensor("b", {2, 64, 8}, f32, transposed), thin)
          .build(),
      MatmulBuilder(thin, tensor("c", {2, 8, 64}, f32, transposed), tensor("d", {2, 24, 64}))
          .build()};
  checked(context, detail::graph_of(graph_of(handle, twice)), Policy{}.precision(Precision::tf32));
  checked(context, "attention q=1x2x1x32 k=1x1x64x32 causal=top_left window=40 precision=tf32");
}

}  // namespace

}  // namespace cudnnkit::backend
