// Constants that are loaded, and constants that are bound in a run.

#include <doctest/doctest.h>

#include <cudnnkit/cudnnkit.hpp>

#include "robustness/counting_allocator.hpp"
#include "route_check/captured_run.hpp"
#include "support/call_log.hpp"
#include "support/errors.hpp"
#include "support/stream.hpp"

namespace cudnnkit {
namespace {

using Floats = std::vector<float>;
using Buffer = test::DeviceBuffer<>;
using test::expect_error;

// Every card repacks an HWIO filter.
Graph layer(std::int64_t samples = 1) {
  Graph g;
  const Value x = g.input("x", {samples, 2, 1, 1});
  const Value sum = g.conv(x, g.constant("w", {2, 2, 1, 1}, hwio));
  g.output("y", g.bias(sum, g.constant("bias", {2})));
  return g;
}

struct Layer {
  Floats run(const Constants& constants, std::vector<Binding> more = {}) {
    more.insert(more.end(), {{"x", x.data()}, {"y", y.data()}});
    y.spoil();
    plan.run(context, constants, more);
    return y.read();
  }
  Constants load(const Plan& with, const Floats& filter) {
    return with.load(context, {{"w", filter.data()}, {"bias", bias.data()}});
  }

  test::OwnStream stream;
  std::shared_ptr<test::CountingAllocator> memory = std::make_shared<test::CountingAllocator>();
  Context context{ContextOptions{}.stream(stream.raw()).allocator(memory)};
  Plan plan = compile(context, layer());
  Buffer x{Floats{1, 10}};
  Buffer y{2};
  Buffer w{Floats{1, 2, 3, 4}};
  Buffer bias{Floats{100, 200}};
  Floats usual{131, 242};
};

TEST_CASE_FIXTURE(Layer, "a constant that is bound is read in that run, even from a CUDA graph") {
  const std::vector<Binding> bindings{
      {"w", w.data()}, {"bias", bias.data()}, {"x", x.data()}, {"y", y.data()}};
  const detail::CapturedRun captured(context, plan, bindings);
  CHECK(run({}, {bindings[0], bindings[1]}) == usual);
  w.write({5, 6, 7, 8});
  CHECK(run({}, {bindings[0], bindings[1]}) == Floats{175, 286});
  w.write({0, 0, 1, 1});
  captured.launch(stream.raw());
  CHECK(y.read() == Floats{110, 210});
}

TEST_CASE_FIXTURE(Layer, "loaded constants need neither their sources nor work in each run") {
  const Constants first = plan.load(context, {{"w", w.data()}, {"bias", bias.data()}});
  const Constants second = load(plan, {5, 6, 7, 8});
  const auto launches = [&](const Constants& constants, const std::vector<Binding>& more) {
    const test::CallLog log;
    CHECK(run(constants, more) == usual);
    return log.count("cuLaunchKernelEx");
  };
  CHECK(launches({}, {{"w", w.data()}, {"bias", bias.data()}}) == launches(first, {}) + 1);
  w.spoil();
  bias.spoil();
  CHECK(run(first) == usual);
  CHECK(run(second) == Floats{175, 286});

  Context other;
  y.spoil();
  plan.run(other, first, {{"x", x.data()}, {"y", y.data()}});
  CHECK(y.read() == usual);
}

TEST_CASE_FIXTURE(Layer, "some constants may be loaded and the rest bound") {
  const Constants filter = plan.load(context, {{"w", w.data()}});
  CHECK(run(filter, {{"bias", bias.data()}}) == usual);
  expect_error(ErrorKind::invalid_binding, {"bias"}, [&] { return run(filter); });
  CHECK(run(plan.load(context, {{"bias", bias.data()}}), {{"w", w.data()}}) == usual);
  // A binding takes the place of what was loaded.
  CHECK(run(load(plan, {9, 9, 9, 9}), {{"w", w.data()}}) == usual);
}

TEST_CASE_FIXTURE(Layer, "the weights are held once, however many plans read the same form") {
  const Plan batched = compile(context, layer(3));
  Constants first = load(plan, {1, 2, 3, 4});
  CHECK(first.bytes() == w.bytes() + bias.bytes());
  const std::size_t held = memory->bytes_held;
  Constants second = load(batched, {1, 2, 3, 4});
  CHECK(memory->bytes_held == held);
  const Constants other = load(plan, {5, 6, 7, 8});
  CHECK(memory->bytes_held == held + w.bytes());
  first = {};
  CHECK(run(second) == usual);
  second = {};
  CHECK(memory->bytes_held == held);
}

TEST_CASE_FIXTURE(Layer, "constants can come from the host one at a time, through one buffer") {
  Floats buffer;
  const Constants loaded = plan.load(context, [&](const PlanTensor& constant) {
    buffer = constant.name == "w" ? Floats{1, 2, 3, 4} : Floats{100, 200};
    return buffer.data();
  });
  buffer.assign(4, 0);
  CHECK(run(loaded) == usual);
}

TEST_CASE_FIXTURE(Layer, "a load that fails says why and holds nothing") {
  const auto refused = [&](std::initializer_list<std::string> words,
                           const std::vector<Binding>& given) {
    expect_error(ErrorKind::invalid_binding, words, [&] { return plan.load(context, given); });
  };
  refused({"x", "not a constant"}, {{"x", x.data()}});
  refused({"w", "twice"}, {{"w", w.data()}, {"w", w.data()}});
  refused({"bais", "bias"}, {{"bais", bias.data()}});
  refused({"w", "pointer"}, {{"w", 1.0}});
  static_cast<void>(load(plan, {1, 2, 3, 4}));
  const std::size_t held = memory->bytes_held;
  memory->largest_block = bias.bytes();
  expect_error(ErrorKind::out_of_memory, {"load", "w"}, [&] { return load(plan, {1, 2, 3, 4}); });
  CHECK(memory->bytes_held == held);
}

}  // namespace
}  // namespace cudnnkit
