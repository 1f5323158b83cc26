// Launching::cuda_graph: a plan that replays itself must do just what its steps would.
#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>
#include <deque>
#include <future>

#include "driver/stream.hpp"
#include "route_check/captured_run.hpp"
#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using test::CallLog;

constexpr const char* replay = "cudaGraphLaunch";

// y += factor * |conv(x, w)|, with a packed filter, a cuDNN step and a glue step. Each run adds
// factor * {31, 42}.
struct Counter {
  static Graph graph() {
    Graph g;
    const Value x = g.input("x", {1, 2, 1, 1});
    const Value sum = g.conv(x, g.constant("w", {2, 2, 1, 1}, hwio));
    const Value y = g.input("y", {1, 2, 1, 1});
    g.update(y, g.add(y, g.mul(g.pointwise(PointwiseMode::abs, sum), g.scalar("factor"))));
    return g;
  }
  std::vector<Binding> with(const Buffer& y, double factor = 1) const {
    return {{"x", x.data()}, {"w", w.data()}, {"y", y.data()}, {"factor", factor}};
  }
  static Floats after(float runs) { return {31 * runs, 42 * runs}; }

  Stream stream;
  Context context{stream.raw()};
  Plan plan = compile(context, graph(), Policy{}.launching(Launching::cuda_graph));
  Buffer x{Floats{1, 10}};
  Buffer w{Floats{1, 2, 3, 4}};
  Buffer y{after(0)};
};

TEST_CASE_FIXTURE(Counter, "a repeated run becomes one launch, and runs exactly once each time") {
  for (int run = 0; run < 4; ++run) plan.run(context, with(y));
  const CallLog log;
  plan.run(context, with(y));
  CHECK(log.count(replay) == 1);
  CHECK(log.count("cudnnBackendExecute") == 0);
  CHECK(y.read() == after(5));
}

TEST_CASE_FIXTURE(Counter,
                  "a changed scalar is honoured, and one that never repeats is not recorded") {
  for (const double factor : {1, 1, 1, 1, 2, 1, 2, 2, 1}) plan.run(context, with(y, factor));
  CHECK(y.read() == after(12));
  const CallLog log;
  for (int factor = 3; factor <= 30; ++factor) plan.run(context, with(y, factor));
  CHECK(log.count("cudaGraph") == 0);
  CHECK(y.read() == after(12 + 462));
}

TEST_CASE_FIXTURE(Counter, "a few sets of pointers are remembered, and many are still right") {
  for (const long sets : {4, 20}) {
    std::deque<Buffer> outputs;
    for (long i = 0; i < sets; ++i) outputs.emplace_back(after(0));
    const auto each = [&](int times) {
      for (const Buffer& output : outputs) {
        for (int run = 0; run < times; ++run) plan.run(context, with(output));
      }
    };
    each(4);
    const CallLog log;
    each(1);
    if (sets == 4) CHECK(log.count(replay) == sets);
    for (const Buffer& output : outputs) CHECK(output.read() == after(5));
  }
}

TEST_CASE_FIXTURE(Counter,
                  "a recording follows new contents of a bound constant, and other loaded ones") {
  for (int run = 0; run < 4; ++run) plan.run(context, with(y));
  w.write({2, 4, 6, 8});
  for (int run = 0; run < 3; ++run) plan.run(context, with(y));
  CHECK(y.read() == after(10));
  for (const float scale : {1.0F, 3.0F}) {
    const Constants loaded =
        plan.load(context, {{"w", Floats{scale, 2 * scale, 3 * scale, 4 * scale}.data()}});
    for (int run = 0; run < 4; ++run)
      plan.run(context, loaded, {{"x", x.data()}, {"y", y.data()}, {"factor", 1.0}});
  }
  CHECK(y.read() == after(26));
}

TEST_CASE_FIXTURE(Counter, "inside the caller's capture it records its steps, and runs nothing") {
  for (int run = 0; run < 4; ++run) plan.run(context, with(y));
  const CapturedRun captured(context, plan, with(y));
  CHECK(y.read() == after(4));
  captured.launch(stream.raw());
  plan.run(context, with(y));
  CHECK(y.read() == after(6));
}

TEST_CASE_FIXTURE(Counter, "it follows a lent handle from stream to stream") {
  const backend::Handle handle;
  Context lent(ContextOptions{}.handle(handle.raw()));
  const Stream other;
  float runs = 0;
  for (cudaStream_t current : {cudaStream_t{}, other.raw(), stream.raw()}) {
    REQUIRE(cudnnSetStream(handle.raw(), current) == CUDNN_STATUS_SUCCESS);
    for (int run = 0; run < 4; ++run) plan.run(lent, with(y));
    Floats got(2);
    test::require_cuda(
        cudaMemcpyAsync(got.data(), y.data(), y.bytes(), cudaMemcpyDefault, current));
    test::require_cuda(cudaStreamSynchronize(current));
    CHECK(got == after(runs += 4));
    CHECK(handle.stream() == current);
  }
}

TEST_CASE_FIXTURE(Counter, "threads replay one plan, on contexts of their own or on one") {
  // Filling a buffer waits for the whole device, which CUDA refuses while any thread records.
  std::deque<Buffer> outputs;
  for (int i = 0; i < 6; ++i) outputs.emplace_back(after(0));
  const auto count = [&](Context* shared, const Buffer& output) {
    const Stream own;
    Context alone(own.raw());
    for (int run = 0; run < 200; ++run) plan.run(shared != nullptr ? *shared : alone, with(output));
    (shared != nullptr ? *shared : alone).synchronize();
    Floats got(2);
    test::require_cuda(cudaMemcpy(got.data(), output.data(), output.bytes(), cudaMemcpyDefault));
    return got;
  };
  std::vector<std::future<Floats>> threads;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    threads.push_back(std::async(std::launch::async, count, i % 2 == 0 ? &context : nullptr,
                                 std::cref(outputs[i])));
  }
  for (std::future<Floats>& thread : threads) CHECK(thread.get() == after(200));
}

TEST_CASE_FIXTURE(Counter,
                  "a recording that another thread spoils loses no run, and is made later") {
  bool is_recording = false;
  std::optional<cudaError_t> waited;
  const CallLog log([&](const std::string& function, long) {
    if (is_recording && !waited)
      waited = std::async(std::launch::async, cudaDeviceSynchronize).get();
    is_recording = function == "cudaStreamBeginCapture";
    return 0;
  });
  for (int run = 0; run < 8; ++run) plan.run(context, with(y));
  CHECK(waited == cudaErrorStreamCaptureUnsupported);
  CHECK(log.count(replay) > 0);
  CHECK(y.read() == after(8));
}

TEST_CASE_FIXTURE(Counter, "a bad binding is still refused, and a failed recording loses no run") {
  const CallLog log(test::failing("cudaGraphInstantiateWithFlags", 0, cudaErrorMemoryAllocation));
  for (int run = 0; run < 5; ++run) plan.run(context, with(y));
  CHECK_FALSE(log.failed().empty());
  CHECK(y.read() == after(5));
  for (int run = 0; run < 3; ++run) {
    test::expect_error(ErrorKind::invalid_binding, {"overlaps"},
                       [&] { plan.run(context, with(w)); });
  }
}

}  // namespace
}  // namespace cudnnkit::detail
