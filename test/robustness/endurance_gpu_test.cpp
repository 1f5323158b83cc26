#include <doctest/doctest.h>
#include <malloc.h>

#include <cmath>
#include <cudnnkit/one_call.hpp>
#include <future>

#include "robustness/counting_allocator.hpp"
#include "robustness/workloads.hpp"
#include "route_check/check.hpp"
#include "support/call_log.hpp"
#include "support/device_buffer.hpp"

namespace cudnnkit::test {
namespace {

// Results are read back once for this many calls, each of which writes a slot of its own.
constexpr std::size_t batch = 100;
constexpr std::size_t slot_size = 512;

// A graph with inputs of its own, and the result of a plan that agrees with the reference.
struct Job {
  Job(Context& context, Graph built, std::uint64_t seed)
      : graph(std::move(built)), buffers(data(), seed), plan(compile(context, graph)) {
    const detail::Verdict verdict = detail::check_plan(context, data(), plan);
    REQUIRE_MESSAGE(verdict.passed(), verdict.message);
    const DeviceBuffer<> output(element_count(data().values.back().view.dims));
    REQUIRE(output.bytes() <= slot_size * sizeof(float));
    run(context, plan, output.data());
    expected = output.read();
  }

  const detail::GraphData& data() const { return detail::data_of(graph); }

  void run(Context& context, const Plan& with, float* output) const {
    std::vector<void*> pointers = buffers.pointers();
    pointers.back() = output;
    with.run(context, detail::bindings_for(data(), pointers, buffers.scalars()));
  }

  View input(std::size_t node) const {
    return {buffers.pointers()[node], f32, data().dims_of(node)};
  }
  View output(float* pointer) const { return view(pointer, data().values.back().view.dims); }

  bool is_right(const float* result) const {
    return std::equal(expected.begin(), expected.end(), result,
                      [](float a, float b) { return std::fabs(a - b) <= 1e-4F; });
  }

  Graph graph;
  detail::DeviceBuffers buffers;
  Plan plan;
  std::vector<float> expected;
};

// One thread's mix: two one-call functions, a plan of its own, and a shared plan.
class Mix {
 public:
  Mix(Context& context, const Job& shared, std::uint64_t seed)
      : matmul_(context, small_matmul(), seed),
        conv_(context, small_conv(), seed),
        layer_(context, small_layer(), seed),
        shared_(shared) {}

  // Returns how many results were wrong.
  std::size_t run(Context& context, std::size_t calls) const {
    std::size_t wrong = 0;
    std::vector<float> results(batch * slot_size);
    std::vector<const Job*> jobs(batch);
    for (std::size_t done = 0; done < calls; done += batch) {
      require_cuda(cudaMemsetAsync(slots_.data(), 0xff, slots_.bytes(), context.stream()));
      for (std::size_t i = 0; i < batch; ++i) {
        jobs[i] = &call(context, i, slots_.data() + i * slot_size);
      }
      require_cuda(cudaMemcpyAsync(results.data(), slots_.data(), slots_.bytes(),
                                   cudaMemcpyDeviceToHost, context.stream()));
      context.synchronize();
      for (std::size_t i = 0; i < batch; ++i) wrong += !jobs[i]->is_right(&results[i * slot_size]);
    }
    return wrong;
  }

 private:
  const Job& call(Context& context, std::size_t turn, float* output) const {
    switch (turn % 4) {
      case 0:
        matmul(context, matmul_.input(0), matmul_.input(1), matmul_.output(output));
        return matmul_;
      case 1:
        conv(context, conv_.input(0), conv_.input(1), conv_.output(output));
        return conv_;
      case 2:
        // A new plan frees device memory, which waits for the device, so once a batch is enough.
        layer_.run(context, turn == 2 ? compile(context, layer_.graph) : layer_.plan, output);
        return layer_;
      default:
        shared_.run(context, shared_.plan, output);
        return shared_;
    }
  }

  Job matmul_;
  Job conv_;
  Job layer_;
  const Job& shared_;
  DeviceBuffer<> slots_{batch * slot_size};
};

std::size_t wrong_on_own_stream(const Mix& mix, const PlanCache& cache) {
  cudaStream_t stream = nullptr;
  require_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::shared_ptr<CUstream_st> owner(stream, cudaStreamDestroy);
  Context context(ContextOptions{}.stream(stream).cache(cache));
  return mix.run(context, 10'000);
}

TEST_CASE("8 threads make 10,000 mixed calls each, with one cache and a shared plan") {
  Context context;
  const Job shared(context, small_layer(), 100);
  std::vector<Mix> mixes;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) mixes.emplace_back(context, shared, seed);

  // Empty, so that the threads race to fill it.
  const PlanCache cache;
  std::vector<std::future<std::size_t>> workers;
  for (const Mix& mix : mixes) {
    workers.push_back(std::async(std::launch::async, wrong_on_own_stream, std::cref(mix), cache));
  }
  for (std::future<std::size_t>& worker : workers) CHECK(worker.get() == 0);
  CHECK(cache.statistics().hits > cache.statistics().searched);
}

double host_bytes_in_use() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  return static_cast<double>(heap.uordblks) + static_cast<double>(heap.hblkhd);
}

TEST_CASE("100,000 calls leave host and device memory flat") {
  const auto allocator = std::make_shared<CountingAllocator>();
  Context context(ContextOptions{}.allocator(allocator));
  const Job shared(context, small_layer(), 100);
  const Mix mix(context, shared, 1);
  REQUIRE(mix.run(context, 5000) == 0);

  CallLog log;
  const std::size_t device_bytes = allocator->bytes_held;
  const double host_bytes = host_bytes_in_use();
  CHECK(mix.run(context, 100'000) == 0);
  // Less than the smallest block that malloc hands out, for each call of one kind.
  CHECK(host_bytes_in_use() - host_bytes < 256 * 1024);
  CHECK(allocator->bytes_held == device_bytes);
  CHECK(log.count("cudaMalloc") == 0);
  CHECK(log.leaks() == "");
}

}  // namespace
}  // namespace cudnnkit::test
