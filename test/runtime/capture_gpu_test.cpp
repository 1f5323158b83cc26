// Plans, constants and workspaces, as CUDA graphs and changing streams use them.
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <optional>
#include <thread>

#include "robustness/counting_allocator.hpp"
#include "route_check/captured_run.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "support/stream.hpp"

namespace cudnnkit::detail {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using test::require_cuda;

using Stream = test::OwnStream;

// Every card repacks an HWIO filter.
Graph convolution() {
  Graph g;
  const Value x = g.input("x", {1, 2, 1, 1});
  g.output("y", g.pointwise(PointwiseMode::abs, g.conv(x, g.constant("w", {2, 2, 1, 1}, hwio))));
  return g;
}

TEST_CASE("a CUDA graph keeps alive the plan, the context and the constants that it reads") {
  const Stream stream;
  const Buffer x{Floats{1, 10}};
  const Buffer bound_weights{Floats{5, 6, 7, 8}};
  const Buffer y{2};
  std::optional<CapturedRun> loaded;
  std::optional<CapturedRun> bound;
  {
    Context context(stream.raw());
    const Plan plan = compile(context, convolution());
    const Constants weights = plan.load(context, {{"w", Floats{1, 2, 3, 4}.data()}});
    std::vector<Binding> bindings{{"x", x.data()}, {"y", y.data()}};
    loaded.emplace(context, plan, bindings, weights);
    bindings.emplace_back("w", bound_weights.data());
    bound.emplace(context, plan, bindings);
  }
  // These would get the memory that was freed.
  Context other;
  const Plan plan = compile(other, convolution());
  const Constants weights = plan.load(other, {{"w", Floats{9, 9, 9, 9}.data()}});
  plan.run(other, weights, {{"x", x.data()}, {"y", y.data()}});
  CHECK(y.read() == Floats{99, 99});
  loaded->launch(stream.raw());
  CHECK(y.read() == Floats{31, 42});
  bound->launch(stream.raw());
  CHECK(y.read() == Floats{75, 86});
}

// Its intermediates take a workspace in proportion to `rows`.
struct Softmax {
  explicit Softmax(std::int64_t rows)
      : x(graph.input("x", {rows, 64})),
        y(graph.output("y", graph.softmax(graph.softmax(x, 0), 1))),
        input(Floats(rows * 64, 1)),
        output(rows * 64) {}
  std::vector<Binding> bindings() const { return {{x, input.data()}, {y, output.data()}}; }

  Graph graph;
  Value x;
  Value y;
  Buffer input;
  Buffer output;
};

// Ends the capture of a run of the problem, and launches the graph.
void expect_replay(const Stream& stream, const Softmax& problem) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaStreamEndCapture(stream.raw(), &graph) == cudaSuccess);
  require_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  require_cuda(cudaGraphLaunch(executable, stream.raw()));
  const Floats got = problem.output.read();
  CHECK(got == Floats(got.size(), 1.0F / 64));
  require_cuda(cudaGraphExecDestroy(executable));
  require_cuda(cudaGraphDestroy(graph));
}

TEST_CASE("an outgrown workspace lives as long as the graph that captured it, and no longer") {
  const Stream stream;
  const auto allocator = std::make_shared<test::CountingAllocator>();
  Context context(ContextOptions{}.stream(stream.raw()).allocator(allocator));
  const Softmax small(8);
  const Softmax large(800);
  const Plan plan = compile(context, small.graph);
  std::optional<CapturedRun> captured(std::in_place, context, plan, small.bindings());

  const std::size_t needed = compile(context, large.graph).report().workspace;
  CHECK(allocator->bytes_held == needed + plan.report().workspace);
  captured->launch(stream.raw());
  CHECK(small.output.read() == Floats(8 * 64, 1.0F / 64));

  captured.reset();
  // CUDA reports the graph's end from another thread.
  for (int tries = 0; tries < 1000 && allocator->bytes_held > needed; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    compile(context, small.graph);
  }
  CHECK(allocator->bytes_held == needed);
}

TEST_CASE("memory goes back to the allocator on the stream that last used it") {
  const Stream allocating;
  const Stream running;
  const backend::Handle handle(allocating.raw());
  const auto allocator = std::make_shared<test::CountingAllocator>();
  Context context(ContextOptions{}.handle(handle.raw()).allocator(allocator));
  const Softmax small(8);
  const Policy unchecked = Policy{}.self_check(SelfCheck::never);  // A check frees memory too.
  const Plan plan = compile(context, small.graph, unchecked);

  REQUIRE(cudnnSetStream(handle.raw(), running.raw()) == CUDNN_STATUS_SUCCESS);
  plan.run(context, small.bindings());
  compile(context, Softmax(800).graph, unchecked);
  CHECK(allocator->freed_on == std::vector{running.raw()});
}

TEST_CASE("a plan can be compiled and run during a capture") {
  const Stream stream;
  Context context(stream.raw());
  const Softmax problem(8);
  require_cuda(cudaStreamBeginCapture(stream.raw(), cudaStreamCaptureModeGlobal));
  compile(context, problem.graph).run(context, problem.bindings());
  expect_replay(stream, problem);
}

TEST_CASE("compiling, evicting and freeing on one thread leave the capture of another whole") {
  const Stream stream;
  Context context(stream.raw());
  const Softmax problem(8);
  const Plan plan = compile(context, problem.graph);
  const Stream own;
  require_cuda(cudaStreamBeginCapture(stream.raw(), cudaStreamCaptureModeGlobal));
  std::thread([&] {
    Context other(ContextOptions{}.stream(own.raw()).cache(PlanCache(2)));
    for (std::int64_t size = 1; size <= 6; ++size) {
      Graph g;
      g.output("y", g.softmax(g.softmax(g.input("x", {size * 100, 9}), 0), 1));
      compile(other, g);
    }
    static_cast<void>(compile(other, convolution()).load(other, {{"w", Floats(4).data()}}));
  }).join();

  plan.run(context, problem.bindings());
  expect_replay(stream, problem);
}

TEST_CASE("runs that share a workspace stay in order when a lent handle changes its stream") {
  constexpr std::int64_t rows = 1 << 16;
  const std::array<Stream, 2> streams;
  const backend::Handle handle(streams[0].raw());
  Context context(ContextOptions{}.handle(handle.raw()));
  const Softmax even(rows);
  const Softmax uneven(rows);
  Floats spiked(rows * 64, 1);
  for (std::size_t i = 0; i < spiked.size(); i += 65) spiked[i] = 30;
  uneven.input.write(spiked);
  const Plan plan = compile(context, even.graph);
  REQUIRE(plan.report().workspace > 0);
  for (int round = 0; round < 5; ++round) {
    for (int each = 0; each < 9; ++each) {
      const Softmax& problem = each % 2 == 0 ? uneven : even;
      REQUIRE(cudnnSetStream(handle.raw(), streams.at(each % 2).raw()) == CUDNN_STATUS_SUCCESS);
      plan.run(context, {{"x", problem.input.data()}, {"y", problem.output.data()}});
    }
    const bool is_right = even.output.read() == Floats(rows * 64, 1.0F / 64);
    CHECK(is_right);
  }
}

}  // namespace
}  // namespace cudnnkit::detail
