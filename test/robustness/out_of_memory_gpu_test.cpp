#include "check/check.hpp"
#include "robustness/counting_allocator.hpp"
#include "robustness/workloads.hpp"
#include "support/errors.hpp"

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

TEST_CASE("a refused workspace moves on to a leaner engine") {
  // Tensor cores want channels last, so the first choice converts this in its workspace.
  Graph graph(f16);
  const Value x = graph.input("x", {8, 64, 28, 28});
  graph.output("y", graph.conv(x, graph.input("w", {64, 64, 3, 3}), Conv{}.padding(1)));
  Context unlimited;
  const Report first = compile(unlimited, graph).report();
  REQUIRE_MESSAGE(first.workspace > 0, first.text());

  const auto allocator = std::make_shared<CountingAllocator>();
  allocator->largest_block = first.workspace / 2;
  {
    Context context(ContextOptions{}.allocator(allocator));
    const Plan plan = compile(context, graph);
    CHECK(plan.report().workspace <= allocator->largest_block);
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
    expect_error(ErrorKind::out_of_memory, {"bytes", "free"}, [&] { compile(context, graph); });
    allocator->largest_block = std::numeric_limits<std::size_t>::max();
    expect_right(context, graph, compile(context, graph));
  }
  CHECK(allocator->bytes_held == 0);
}

}  // namespace
}  // namespace cudnnkit::test
