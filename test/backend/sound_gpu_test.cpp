// The builders give a right result or point to `compile`, and `compile` then gives it.

#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "backend/against_reference.hpp"
#include "backend/problems.hpp"
#include "cudnnkit/one_call.hpp"
#include "ops/subgraph.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/stream.hpp"

namespace cudnnkit::backend {
namespace {

using namespace test;

void expect_sound(const std::vector<Operation>& operations) {
  Context context;
  const OperationGraph graph = graph_of(Handle::borrow(context.raw()), operations);
  const Graph twin = detail::graph_of(graph);
  const auto expect_passes =
      [](const std::function<detail::Verdict(const detail::CheckOptions&)>& check) {
        const detail::Verdict verdict =
            detail::check_with_each(detail::enumerators<detail::Values>(), {}, check);
        CHECK_MESSAGE(verdict.passed(), verdict.message);
      };
  const Plan compiled = compile(context, twin);
  INFO(compiled.report().text());
  expect_passes([&](const auto& options) {
    return detail::check_plan(context, detail::data_of(twin), compiled, options);
  });
  std::optional<ExecutionPlan> plan;
  try {
    plan = first_plan(graph, Policy{}.self_check(SelfCheck::never));
  } catch (const Error& error) {
    return expect_words(error.what(), {"no engine", "cudnnkit::compile"});
  }
  expect_passes([&](const auto& options) { return verdict_of(*plan, twin, options); });
}

TEST_CASE("a norm of channels-last data with a packed scale") {
  const Dims dims{4, 16, 6, 6};
  for (const NormMode mode : {NormMode::layer, NormMode::rms}) {
    NormBuilder norm = NormBuilder::inference(mode, tensor("x", dims, f32, channels_last),
                                              tensor("y", dims, f32, channels_last));
    norm.scale(tensor("scale", {1, 16, 6, 6}));
    if (mode == NormMode::layer) norm.bias(tensor("bias", {1, 16, 6, 6}));
    expect_sound({norm.build()});
  }
}

TEST_CASE("an instance or batch norm with no bias") {
  const Dims dims{4, 16, 6, 6};
  for (const NormMode mode : {NormMode::instance, NormMode::batch}) {
    const auto image = [](const char* name, const Dims& sizes) {
      return tensor(name, sizes, f32, channels_last);
    };
    const Dims rows{mode == NormMode::batch ? 1 : 4, 16, 1, 1};
    expect_sound({NormBuilder::training(mode, image("x", dims), image("y", dims))
                      .scale(image("scale", {1, 16, 1, 1}))
                      .mean(image("mean", rows))
                      .inverse_variance(image("inverse_variance", rows))
                      .build()});
  }
}

TEST_CASE("a condition that is a fraction, and the maximum of infinities") {
  const Dims dims{4, 16, 32};
  expect_sound({PointwiseBuilder(PointwiseMode::select,
                                 {tensor("a", dims), tensor("b", dims), tensor("condition", dims)},
                                 tensor("y", dims))
                    .build()});
  expect_sound(
      {PoolBuilder::forward(tensor("x", {4, 16, 8, 8}, f32, channels_last),
                            tensor("y", {4, 16, 8, 8}, f32, channels_last), Pool(PoolMode::max, 1))
           .build()});
}

TEST_CASE("each config that the heuristics list is right, and stays inside its output") {
  const Handle handle;
  const Dims dims{1, 64, 64};
  const Tensor a = tensor("a", dims);
  const Tensor b = tensor("b", dims);
  const Tensor product = passing("product", dims);
  for (const OperationGraph& graph :
       {graph_of(handle, {MatmulBuilder(a, b, tensor("c", dims)).build()}),
        graph_of(
            handle,
            {MatmulBuilder(a, b, product).build(),
             PointwiseBuilder(PointwiseMode::relu, {product}, tensor("y", dims, f16)).build()})}) {
    const Heuristics listed = HeuristicsBuilder(graph).build();
    CHECK(listed.configs().size() <=
          HeuristicsBuilder(graph).unfiltered().build().configs().size());
    for (const EngineConfig& config : listed.configs())
      expect_right(ExecutionPlanBuilder(config).build(), detail::graph_of(graph));
  }
}

TEST_CASE("deterministic plans repeat their bits while other work keeps the card busy") {
  std::atomic<bool> is_done{false};
  std::thread rival([&] {
    const OwnStream stream;
    Context context(stream.raw());
    const DeviceBuffer<> square(std::vector<float>(2 << 20));
    for (const View x = view(square.data(), {1024, 1024}); !is_done; context.synchronize())
      matmul(context, x, x, view(square.data() + (1 << 20), {1024, 1024}));
  });
  const Dims hidden{1, 256, 2048};
  const Tensor x = tensor("x", {1, 256, 512}, f16);
  const Tensor gate = passing("gate", hidden);
  const Tensor up = passing("up", hidden);
  const Tensor gated = passing("gated", hidden);
  const Graph swiglu = detail::graph_of(graph_of(
      Handle(),
      {MatmulBuilder(x, tensor("w", {1, 512, 2048}, f16), gate).build(),
       MatmulBuilder(x, tensor("v", {1, 512, 2048}, f16), up).build(),
       PointwiseBuilder(PointwiseMode::swish, {gate}, gated).build(),
       PointwiseBuilder(PointwiseMode::mul, {gated, up}, tensor("y", hidden, f16)).build()}));
  const Graph wgrad =
      detail::parse_case("wgrad x=16x64x28x28 w=64x64x3x3 pad=1 dtype=f16 layout=nhwc").graph;
  const Graph embedding = detail::parse_case("gather_backward x=50x64 indices=5000").graph;
  const OwnStream stream;
  const DeviceBuffer<char> workspace(16 << 20);
  Context context(
      ContextOptions{}.stream(stream.raw()).workspace(workspace.data(), workspace.bytes()));
  for (const Graph* graph : {&swiglu, &wgrad, &embedding}) {
    const Plan plan = checked(context, *graph, Policy{}.determinism(Determinism::required));
    const detail::GraphData& data = detail::data_of(*graph);
    const detail::DeviceBuffers buffers(data);
    std::set<std::string> results;
    for (int run = 0; run < 500; ++run) {
      // Otherwise a step that reads too early would find the right numbers there, from the last
      // run.
      require_cuda(cudaMemsetAsync(workspace.data(), 0xff, workspace.bytes(), stream.raw()));
      plan.run(context, detail::bindings_for(data, buffers.pointers(), buffers.scalars()));
      std::string bytes(data.ir.buffers.back().bytes, '\0');
      require_cuda(cudaMemcpyAsync(bytes.data(), buffers.pointers().back(), bytes.size(),
                                   cudaMemcpyDefault, stream.raw()));
      context.synchronize();
      results.insert(std::move(bytes));
    }
    CHECK_MESSAGE(results.size() == 1, plan.report().text());
  }
  is_done = true;
  rival.join();
}

}  // namespace
}  // namespace cudnnkit::backend
