#include <cudnnkit/one_call.hpp>

#include "robustness/counting_allocator.hpp"
#include "robustness/workloads.hpp"
#include "route_check/check.hpp"
#include "support/call_log.hpp"
#include "support/device_buffer.hpp"
#include "support/errors.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::test {
namespace {

void expect_right(Context& context, const Graph& graph, const Plan& plan) {
  const detail::GraphData& data = detail::data_of(graph);
  const detail::Verdict verdict = detail::check_on_device(
      data, [&](const std::vector<void*>& pointers, const std::vector<double>& scalars) {
        plan.run(context, detail::bindings_for(data, pointers, scalars));
      });
  CHECK_MESSAGE(verdict.passed(), verdict.message, "\n", plan.report().text());
}

// On every card the fast engines need a padded copy for this, and the catch-all needs no memory.
const char* const two_routes = "dgrad x=8x64x28x28 w=64x64x3x3 pad=0 pad.post=1";

TEST_CASE("a refused workspace moves on to a leaner route, with a warning") {
  const Graph graph = detail::parse_case(two_routes).graph;
  Context unlimited;
  const Report first = compile(unlimited, graph).report();
  REQUIRE_MESSAGE(first.workspace > 0, first.text());

  const auto allocator = std::make_shared<CountingAllocator>();
  allocator->largest_block = first.workspace / 2;
  {
    Context context(ContextOptions{}.allocator(allocator));
    const Plan plan = compile(context, graph);
    CHECK(plan.report().workspace <= allocator->largest_block);
    expect_words(plan.report().text(), {"could not be allocated"});
    expect_right(context, graph, plan);
  }
  CHECK(allocator->requests > 0);
  CHECK(allocator->bytes_held == 0);
}

TEST_CASE("with no memory at all the error gives the bytes, and is not remembered") {
  const Graph graph = small_layer();
  const auto allocator = std::make_shared<CountingAllocator>();
  allocator->largest_block = 0;
  {
    Context context(ContextOptions{}.allocator(allocator));
    expect_error(ErrorKind::out_of_memory, {"bytes", "Give the allocator more room"},
                 [&] { compile(context, graph); });
    allocator->largest_block = std::numeric_limits<std::size_t>::max();
    expect_right(context, graph, compile(context, graph));
  }
  CHECK(allocator->bytes_held == 0);
}

TEST_CASE("a one-call function gives up its lean plan once there is memory") {
  const auto allocator = std::make_shared<CountingAllocator>();
  allocator->largest_block = 0;
  Context context(ContextOptions{}.allocator(allocator));
  const DeviceBuffer<> dy(std::vector<float>(8 * 64 * 27 * 27));
  const DeviceBuffer<> w(std::vector<float>(64 * 64 * 3 * 3));
  const DeviceBuffer<> dx(8 * 64 * 28 * 28);
  const auto workspace = [&] {
    return dgrad(context, view(dy.data(), {8, 64, 27, 27}), view(w.data(), {64, 64, 3, 3}),
                 view(dx.data(), {8, 64, 28, 28}), Conv{}.post_padding(1))
        .report()
        .workspace;
  };
  CHECK(workspace() == 0);
  CHECK(workspace() == 0);
  allocator->largest_block = std::numeric_limits<std::size_t>::max();
  CHECK(workspace() > 0);
  context.synchronize();
}

TEST_CASE("a handle that cannot be made on a full card is out of memory") {
  const CallLog log([](const std::string& function, long) {
    if (function == "cudnnCreate") return int{CUDNN_STATUS_INTERNAL_ERROR};
    return function == "cudaMemGetInfo" ? int{cudaErrorMemoryAllocation} : 0;
  });
  // The first few get the handles that earlier contexts have left.
  expect_error(ErrorKind::out_of_memory, {"cudnnCreate", "Free some"},
               [] { return std::vector<Context>(100); });
}

}  // namespace
}  // namespace cudnnkit::test
