// The library must leave a thread's CUDA context as it found it, and must notice when one ends.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <functional>
#include <thread>

#include "backend/by_name.hpp"
#include "backend/problems.hpp"
#include "driver/driver.hpp"
#include "driver/versions.hpp"
#include "robustness/counting_allocator.hpp"
#include "robustness/workloads.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "support/routes.hpp"
#include "support/runner.hpp"

namespace cudnnkit::detail {
namespace {

CUcontext context_of_thread() {
  CUcontext context = nullptr;
  REQUIRE(driver().get_context(&context) == CUDA_SUCCESS);
  return context;
}

// A context of the host program's own, current while it lives.
class OwnContext {
 public:
  OwnContext() {
    REQUIRE(gpu_present());
    REQUIRE(function<CUcontext*, unsigned, CUdevice>("cuCtxCreate_v2")(&raw_, 0, 0) ==
            CUDA_SUCCESS);
  }
  OwnContext(const OwnContext&) = delete;
  OwnContext& operator=(const OwnContext&) = delete;
  ~OwnContext() { function<CUcontext>("cuCtxDestroy_v2")(raw_); }
  CUcontext raw() const { return raw_; }

 private:
  template <class... Arguments>
  static CUresult (*function(const char* name))(Arguments...) {
    return reinterpret_cast<CUresult (*)(Arguments...)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
  }

  CUcontext raw_ = nullptr;
};

TEST_CASE("a thread with no CUDA context is left with none") {
  std::optional<Context> context(std::in_place);
  std::thread([&] {
    compile(*context, test::small_layer());
    context->synchronize();
    CHECK(context_of_thread() == nullptr);
    context.reset();
    CHECK(context_of_thread() == nullptr);
  }).join();
}

TEST_CASE("the host program's own CUDA context stays current") {
  Context context;
  std::thread([&] {
    const OwnContext own;
    test::checked(context, test::small_layer());
    CHECK(context_of_thread() == own.raw());
  }).join();
}

TEST_CASE("a Context that is made in the host program's own CUDA context works there") {
  std::thread([] {
    const OwnContext own;
    {
      Context context;
      test::checked(context, test::small_layer());
    }
    CHECK(context_of_thread() == own.raw());
  }).join();
}

TEST_CASE("a cuDNN handle is used again, but only while its CUDA context lasts") {
  const auto handles_created = [] {
    const test::CallLog log;
    Context context;
    test::checked(context, test::small_layer());
    return log.count("cudnnCreate");
  };
  handles_created();
  CHECK(handles_created() == 0);
  std::thread([&] {
    for (int round = 0; round < 2; ++round) {
      const OwnContext own;
      CHECK(handles_created() == 1);
      CHECK(handles_created() == 0);
    }
  }).join();
  CHECK(handles_created() == 0);
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  CHECK(handles_created() == 1);
}

// Between them, these check indices, and use glue, cuBLASLt, and cuDNN's precompiled engines.
// On newer cards they also use those that compile at run time.
std::vector<Plan> checked_plans(Context& context) {
  return {test::checked(context, test::small_layer()),
          test::checked(context, "gather x=8x4 indices=3"),
          test::checked(context, "matmul a=64x512 b=512x96 dtype=f32"),
          test::checked(context, "conv x=2x16x12x12 w=16x16x3x3 dtype=f16 layout=nhwc then=gelu"),
          test::checked(context, "attention q=1x2x128x64 k=1x2x128x64 dtype=f16")};
}

TEST_CASE("a cache outlasts CUDA contexts, and gives no plan of one that has ended") {
  const PlanCache cache(7);  // It is so small that plans of ended contexts are dropped.
  const auto use_twice = [&] {
    for (const std::size_t new_hits : {0, 5}) {
      Context context(ContextOptions{}.cache(cache));
      const std::size_t hits = cache.statistics().hits;
      checked_plans(context);
      CHECK(cache.statistics().hits == hits + new_hits);
    }
  };
  for (int round = 0; round < 2; ++round) {
    use_twice();
    REQUIRE(cudaDeviceReset() == cudaSuccess);
  }
  for (int round = 0; round < 2; ++round) {
    const OwnContext own;
    use_twice();
  }
}

// Has memory, kernels, events, a stream and a recorded run in the current CUDA context.
struct InUse {
  explicit InUse(const std::shared_ptr<Allocator>& allocator)
      : context(ContextOptions{}.allocator(allocator).stream(cudaStreamPerThread)) {
    for (const Plan& other : checked_plans(context)) other.prepare(context);
    const DeviceBuffers buffers(data_of(graph));
    const LoadedRun run(context, data_of(graph), plan, buffers.pointers(), buffers.scalars());
    constants = run.constants;
    for (int i = 0; i < 4; ++i) plan.run(context, constants, run.bindings);
    context.synchronize();
  }

  Graph graph = test::small_layer();
  Context context;
  Plan plan = compile(context, graph, Policy{}.launching(Launching::cuda_graph));
  Constants constants;
};

TEST_CASE("what is destroyed after a reset releases nothing that now belongs to others") {
  for (const auto& allocator :
       {std::shared_ptr<test::CountingAllocator>(), std::make_shared<test::CountingAllocator>()}) {
    std::optional<InUse> old(std::in_place, allocator);
    REQUIRE(cudaDeviceReset() == cudaSuccess);
    InUse young(nullptr);
    {
      if (allocator) allocator->freed_on.clear();
      const test::CallLog log;
      old.reset();
      CHECK(log.count("cuda") == 0);
      CHECK(log.count("cuModule") == 0);
      if (allocator) CHECK(allocator->freed_on.empty());
    }
    checked_plans(young.context);
    CHECK(check_plan(young.context, data_of(young.graph), young.plan).passed());
  }
}

void expect_refusal(const char* subject, const std::function<void()>& work) {
  test::expect_error(ErrorKind::invalid_use, {subject, "cudaDeviceReset"}, work);
}

TEST_CASE("a context, a plan and constants are refused after a reset") {
  InUse old(nullptr);
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  expect_refusal("this context", [&] { compile(old.context, old.graph); });
  InUse young(nullptr);
  expect_refusal("this context", [&] { old.context.synchronize(); });
  expect_refusal("the plan", [&] { old.plan.prepare(young.context); });
  expect_refusal("constants", [&] { young.plan.run(young.context, old.constants, {}); });
}

TEST_CASE("a handle, a plan of the builders and a kernel cache are refused after a reset") {
  const test::SmallConv conv;
  const backend::Handle old;
  const backend::ExecutionPlan plan = backend::first_plan(conv.on(old));
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  expect_refusal("the handle", [&] { conv.on(old); });
  const backend::Handle young;
  expect_refusal("the plan", [&] { backend::execute(young, test::Launch(plan, {}).pack()); });

  if (cudnn_version() < Version{9, 5, 0})
    return test::report_skipped("kernel caches need cuDNN 9.5");
  const backend::KernelCache cache;
  const auto build_with_cache = [&] {
    return backend::OperationGraphBuilder(backend::Handle())
        .add(backend::ConvBuilder::forward(conv.x, conv.w, conv.y, conv.geometry).build())
        .kernel_cache(cache)
        .build();
  };
  build_with_cache();
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  expect_refusal("the kernel cache", build_with_cache);
}

}  // namespace
}  // namespace cudnnkit::detail
