// What can be done with a plan of the builders besides `execute`.
#include "backend/by_name.hpp"
#include "backend/each_engine.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace cudnnkit::backend {

namespace {

using namespace test;

// Only an engine that compiles at run time takes it.
Operations matmul_then_erf(std::int64_t rows, std::optional<std::int64_t> next_id = {}) {
  const auto numbered = [&](TensorBuilder builder) {
    if (next_id) builder.id((*next_id)++);
    return builder.build();
  };
  const Tensor a = numbered({"a", f16, {1, rows, 32}});
  const Tensor b = numbered({"b", f16, {1, 32, 64}});
  const Tensor product = numbered(TensorBuilder("product", f32, {1, rows, 64}).make_virtual());
  const Tensor y = numbered({"y", f16, product.dims()});
  return {MatmulBuilder(a, b, product).build(),
          PointwiseBuilder(PointwiseMode::erf, {product}, y).build()};
}

void expect_right(const ExecutionPlan& plan) {
  test::expect_right(plan, detail::graph_of(plan.config().graph()));
}

bool skips_before_ampere(const Target& target) {
  if (!has_ampere(target)) report_skipped("these engines need Ampere");
  return !has_ampere(target);
}

TEST_CASE("a compiled graph of the builders is bound by its tensors") {
  Context context;
  const Tensor a = tensor("a", {1, 2, 3}), b = tensor("b", {1, 3, 2}), c = tensor("c", {1, 2, 2});
  const Tensor product = passing("product", c.dims());
  const Tensor alpha = by_value("alpha", 3);
  const Plan plan = compile(
      context,
      graph_of(Handle(), {MatmulBuilder(a, b, product).build(),
                          PointwiseBuilder(PointwiseMode::mul, {product, alpha}, c).build()}));
  const DeviceBuffer<float> numbers({1, 2, 3, 4, 5, 6});
  const DeviceBuffer<float> result(4);
  plan.run(context, {{a, numbers.data()}, {b, numbers.data()}, {alpha, 0.5}, {c, result.data()}});
  CHECK(result.read() == std::vector<float>{11, 14, 24.5, 32});
  expect_error(ErrorKind::invalid_binding, {"binding 2", "bound_tensors"}, [&] {
    plan.run(context, {{a, numbers.data()}, {product, result.data()}});
  });
  expect_error(ErrorKind::invalid_binding, {"alpha", "missing"}, [&] {
    plan.run(context, {{a, numbers.data()}, {b, numbers.data()}, {c, result.data()}});
  });
}

TEST_CASE("a graph of the builders comes back from the store, for tensors with other ids") {
  const ScratchFolder folder;
  for (const std::size_t loaded : {0, 2}) {
    Context context(ContextOptions{}.cache(PlanCache(folder.path())));
    const Handle handle = Handle::borrow(context.raw());
    checked(context, detail::graph_of(graph_of(handle, matmul_then_erf(48))));
    checked(context,
            detail::graph_of(graph_of(
                handle,
                AttentionTensors({1, 2, 128, 32}, {1, 2, 128, 32}).backward().causal().build())));
    CHECK(context.cache().statistics().loaded == loaded);
  }
}

TEST_CASE("a plan comes back from its JSON, for tensors with other ids") {
  const Handle handle;
  expect_right(plan_from_json(SmallConv().on(handle), first_plan(SmallConv().on(handle)).json()));
  if (skips_before_ampere(handle)) return;
  expect_right(plan_from_json(graph_of(handle, matmul_then_erf(48)),
                              first_plan(graph_of(handle, matmul_then_erf(48))).json()));
}

TEST_CASE("graphs of other sizes share a kernel cache, and are right") {
  const Handle handle;
  if (skips_before_ampere(handle)) return;
  const auto plan_with = [&](const KernelCache& cache, std::int64_t rows, std::int64_t id = 1) {
    return first_plan(
        OperationGraphBuilder(handle).add(matmul_then_erf(rows, id)).kernel_cache(cache).build());
  };
  const KernelCache cache;
  for (const std::int64_t rows : {256, 128, 200, 77}) {
    CAPTURE(rows);
    const ExecutionPlan plan = plan_with(cache, rows);
    CHECK(cache.holds(plan.config()));
    expect_right(plan);
  }
  expect_right(plan_with(KernelCache::from_json(cache.json()), 96));
  for (const KernelCache& used : {cache, KernelCache::from_json(cache.json())})
    expect_error(ErrorKind::invalid_use, {"TensorBuilder::id"},
                 [&] { return plan_with(used, 64, 2); });
}

TEST_CASE("a plan populates a CUDA graph, which then takes other pointers") {
  const Handle handle;
  if (skips_before_ampere(handle)) return;
  const OperationGraph graph = graph_of(handle, matmul_then_erf(48));
  const ExecutionPlan plan = first_plan(graph);
  const Contents inputs = completed(graph, {});
  const Launch first(plan, inputs), second(plan, inputs);
  cudaGraph_t recording = nullptr;
  require_cuda(cudaGraphCreate(&recording, 0));
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(recording, cudaGraphDestroy);
  expect_error(ErrorKind::invalid_use, {"is empty"},
               [&] { update_cuda_graph(handle, first.pack(), recording); });
  populate_cuda_graph(handle, first.pack(), recording);
  expect_error(ErrorKind::invalid_use, {"already has nodes"},
               [&] { populate_cuda_graph(handle, first.pack(), recording); });
  for (const Launch* launch : {&first, &second}) {
    update_cuda_graph(handle, launch->pack(), recording);
    cudaGraphExec_t executable = nullptr;
    require_cuda(cudaGraphInstantiateWithFlags(&executable, recording, 0));
    require_cuda(cudaGraphLaunch(executable, nullptr));
    CHECK(relative_error(launch->read().at("y"), reference_of(graph, inputs).at("y")) < 2e-3);
    require_cuda(cudaGraphExecDestroy(executable));
  }
}

TEST_CASE("a convolution on a few multiprocessors is right, and its engine can be read") {
  const Handle handle;
  if (!promises_engines(handle)) return report_skipped("the SM count needs Hopper");
  const SmallConv conv(f16, channels_last);
  const ExecutionPlan plan = first_plan(
      OperationGraphBuilder(handle).add(conv.on(handle).operations()).sm_count(16).build());
  expect_right(plan);
  for (const LayoutInfo& layout : plan.config().engine().layouts())
    CHECK_FALSE(layout.preferred.empty());
  for (const IntermediateInfo& intermediate : plan.config().intermediates())
    CHECK(intermediate.bytes > 0);
}

}  // namespace

}  // namespace cudnnkit::backend
