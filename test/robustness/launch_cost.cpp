// A program of its own, since it replaces operator new.
#include <doctest/doctest.h>

#include <cstdlib>
#include <cudnnkit/one_call.hpp>
#include <new>

#include "robustness/workloads.hpp"
#include "route_check/check.hpp"
#include "support/call_log.hpp"

namespace {

thread_local bool counting = false;
thread_local long allocations = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  if (counting) ++allocations;
  if (void* const memory = std::malloc(bytes > 0 ? bytes : 1)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace cudnnkit::test {
namespace {

// Leaves out what cuDNN and CUDA allocate inside their own calls.
struct OwnAllocations : CallLog {
  int before(const char* function) override {
    counting = false;
    return CallLog::before(function);
  }
  void succeeded(const char* function) override {
    counting = false;
    CallLog::succeeded(function);
    counting = true;
  }
};

template <class Work>
void expect_free_repeats(const Work& work) {
  constexpr int repeats = 100;
  work();
  OwnAllocations log;
  allocations = 0;
  counting = true;
  for (int i = 0; i < repeats; ++i) work();
  counting = false;

  CHECK(allocations == 0);
  CHECK(log.count("cudnnBackendExecute") + log.count("cublasLtMatmul") >= repeats);
  for (const char* part : {"Malloc", "Free", "Synchronize", "Create", "Finalize", "nvrtc"}) {
    CHECK_MESSAGE(log.count(part) == 0, std::string(part));
  }
}

TEST_CASE("with unchanged pointers, Plan::run allocates nothing and does not synchronise") {
  Context context;
  for (const auto make : {small_matmul, small_layer}) {
    const Graph graph = make();
    const detail::GraphData& data = detail::data_of(graph);
    const detail::DeviceBuffers buffers(data);
    const auto bindings = detail::bindings_for(data, buffers.pointers(), buffers.scalars());
    const Plan plan = compile(context, graph);
    expect_free_repeats([&] { plan.run(context, bindings); });
    context.synchronize();
  }
}

TEST_CASE("nor does a cached one-call matmul") {
  Context context;
  const Graph graph = small_matmul();
  const detail::GraphData& data = detail::data_of(graph);
  const detail::DeviceBuffers buffers(data);
  const auto at = [&](std::size_t node) {
    return View(buffers.pointers()[node], f32, data.dims_of(node));
  };
  expect_free_repeats([&] { matmul(context, at(0), at(1), at(data.values.size() - 1)); });
  context.synchronize();
}

}  // namespace
}  // namespace cudnnkit::test
