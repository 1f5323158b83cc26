// Packed constants and workspaces, as CUDA graphs and changing streams use them.
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <optional>
#include <thread>

#include "check/captured_run.hpp"
#include "robustness/counting_allocator.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using test::require_cuda;

class Stream {
 public:
  Stream() { require_cuda(cudaStreamCreateWithFlags(&raw_, cudaStreamNonBlocking)); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { static_cast<void>(cudaStreamDestroy(raw_)); }
  cudaStream_t raw() const { return raw_; }

 private:
  cudaStream_t raw_ = nullptr;
};

// Every card repacks an HWIO filter.
struct PackedFilter {
  std::vector<Binding> with(const Buffer& filter) const {
    return {{x, input.data()}, {w, filter.data()}, {y, output.data()}};
  }
  Floats run(const Buffer& filter) {
    plan.run(context, with(filter));
    return output.read();
  }
  Floats replay(const CapturedRun& captured) const {
    captured.launch(stream.raw());
    return output.read();
  }
  void overwrite(const Buffer& target, const Buffer& source) const {
    require_cuda(cudaMemcpy(target.data(), source.data(), source.bytes(), cudaMemcpyDefault));
    require_cuda(cudaDeviceSynchronize());
  }

  Graph graph;
  Value x = graph.input("x", {1, 2, 1, 1});
  Value w = graph.constant("w", {2, 2, 1, 1}, hwio);
  Value y = graph.output("y", graph.conv(x, w));
  Stream stream;
  Context context{stream.raw()};
  Plan plan = compile(context, graph);
  Buffer input{Floats{1, 10}};
  Buffer output{2};
  Buffer first{Floats{1, 2, 3, 4}};
  Buffer second{Floats{5, 6, 7, 8}};
  Floats of_first{31, 42};
  Floats of_second{75, 86};
};

TEST_CASE_FIXTURE(PackedFilter, "refreshed constants are packed again, on every context") {
  Context other;
  plan.run(other, with(first));
  CHECK(run(first) == of_first);
  const CapturedRun captured(context, plan, with(first));

  overwrite(first, second);
  plan.refresh_constants();
  CHECK(run(first) == of_second);
  CHECK(replay(captured) == of_second);
  output.spoil();
  plan.run(other, with(first));
  CHECK(output.read() == of_second);
}

TEST_CASE_FIXTURE(PackedFilter, "a graph that packs one constant leaves runs with another right") {
  const CapturedRun captured(context, plan, with(first));
  for (int round = 0; round < 2; ++round) {
    CHECK(run(second) == of_second);
    CHECK(replay(captured) == of_first);
  }
}

TEST_CASE_FIXTURE(PackedFilter,
                  "runs with another constant leave a graph that does not pack right") {
  run(first);
  const CapturedRun captured(context, plan, with(first));
  for (int round = 0; round < 2; ++round) {
    CHECK(run(second) == of_second);
    CHECK(replay(captured) == of_first);
  }
}

TEST_CASE_FIXTURE(PackedFilter, "a capture may not pack over what a live graph reads") {
  run(first);
  std::optional<CapturedRun> captured(std::in_place, context, plan, with(first));
  test::expect_error(ErrorKind::invalid_binding, {"during a capture", "Compile a plan for each"},
                     [&] { CapturedRun(context, plan, with(second)); });
  CHECK(replay(*captured) == of_first);
  captured.reset();
  CHECK(replay(CapturedRun(context, plan, with(second))) == of_second);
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
  const Plan plan = compile(context, small.graph);

  REQUIRE(cudnnSetStream(handle.raw(), running.raw()) == CUDNN_STATUS_SUCCESS);
  plan.run(context, small.bindings());
  compile(context, Softmax(800).graph);
  CHECK(allocator->freed_on == std::vector{running.raw()});
}

TEST_CASE("compiling during a capture says to do it before") {
  const Stream stream;
  Context context(stream.raw());
  const Softmax problem(8);
  require_cuda(cudaStreamBeginCapture(stream.raw(), cudaStreamCaptureModeGlobal));
  test::expect_error(ErrorKind::invalid_use, {"being captured", "Before the capture"},
                     [&] { return compile(context, problem.graph); });
  cudaGraph_t spoilt = nullptr;
  static_cast<void>(cudaStreamEndCapture(stream.raw(), &spoilt));
  static_cast<void>(cudaGetLastError());
}

}  // namespace
}  // namespace cudnnkit::detail
