// The checker against real plans, with one fault planted at a time.

#include "driver/status.hpp"
#include "driver/versions.hpp"
#include "support/rehearsal.hpp"
#include "support/runner.hpp"
#include "verdicts.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

struct DeviceMatmul {
  Context context;
  Graph graph;
  BufferId a = 0;
  BufferId c = 3;

  DeviceMatmul() {
    const Value left = graph.input("a", {1, 1024, 256});
    graph.output("c", graph.matmul(left, graph.input("b", {1, 256, 1024})));
  }

  // Runs the matmul, then sets one element of a tensor to 100.
  Verdict check_with_write(BufferId tensor, std::int64_t offset) {
    const Plan plan = compile(context, graph);
    const Launch launch = [&](const std::vector<void*>& pointers,
                              const std::vector<double>& scalars) {
      plan.run(context, bindings_for(data_of(graph), pointers, scalars));
      context.synchronize();
      const float wrong = 100;
      float* element = static_cast<float*>(pointers[tensor]) + offset;
      CK_CHECK(cudaMemcpy, element, &wrong, sizeof wrong, cudaMemcpyHostToDevice);
    };
    return check_on_device(data_of(graph), launch);
  }
};

}  // namespace

TEST_CASE_FIXTURE(DeviceMatmul, "a right plan passes on the GPU, whole or sampled") {
  const Plan plan = compile(context, graph);
  expect_pass(check_plan(context, data_of(graph), plan));
  CheckOptions sampled;
  sampled.dense_elements = 1000;
  expect_pass(check_plan(context, data_of(graph), plan, sampled));
}

TEST_CASE_FIXTURE(DeviceMatmul, "a planted write fails on the GPU") {
  expect_failure(check_with_write(c, 5 * 1024 + 7), "c[0,5,7]: got 100");
  expect_failure(check_with_write(c, 1024 * 1024), "c was overrun");
  expect_failure(check_with_write(a, 3), "input a was changed");
}

TEST_CASE_FIXTURE(DeviceMatmul, "a TF32 plan passed off as f32 fails") {
  if (before_ampere(planned_card())) {
    report_skipped("TF32 passed off as f32: this card has no TF32.");
    return;
  }
  const Plan plan = compile(context, graph, Policy().precision(Precision::tf32));
  INFO(plan.report().text());
  expect_pass(check_plan(context, data_of(graph), plan, {Precision::tf32}));
  expect_failure(check_plan(context, data_of(graph), plan), "relative L2 error");
}

}  // namespace cudnnkit::test
