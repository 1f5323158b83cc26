// The graph API: matmul + bias + GELU, and reading the report.
//
// A Graph states the problem, with no descriptors and no sizes of results, and leaves the means
// open. Where one engine runs all three operations, the intermediates never reach memory. `compile`
// splits them if there is no such engine, or if the parts are faster, and the report says why.
#include <cuda_fp16.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>

#include "support/support.hpp"

namespace ck = cudnnkit;

namespace {

constexpr std::int64_t rows = 512, inputs = 256, outputs = 128;

ck::Graph dense_layer(ck::DataType type) {
  // [graph]
  ck::Graph graph{type};
  const auto x = graph.input("x", {rows, inputs});
  const auto w = graph.input("w", {inputs, outputs});
  const auto bias = graph.input("bias", {outputs});
  graph.output("y", graph.gelu(graph.bias(graph.matmul(x, w), bias)));
  // [/graph]
  return graph;
}

ck::Report run(ck::Context& context, const ck::Graph& graph, const void* x, const void* w,
               const void* bias, void* y) {
  // [run]
  // Mixed precision: a 16-bit graph may hold 16 bits between its operations, as frameworks do.
  const auto policy = ck::Policy{}.intermediates(ck::Intermediates::narrow);
  const ck::Plan plan = ck::compile(context, graph, policy);  // Once, for any number of runs.
  plan.run(context, {{"x", x}, {"w", w}, {"bias", bias}, {"y", y}});
  // [/run]
  return plan.report();
}

// `std::cout << report` prints all this and more. The fields are there for programs to read.
void describe(const ck::Report& report) {
  for (const ck::Report::Step& step : report.steps) {
    const char* const other = step.runner == ck::Report::Runner::cublas ? "cuBLASLt" : "glue";
    std::cout << "  step: " << step.operations << ", by " << (step.engine ? "cuDNN" : other)
              << '\n';
  }
  for (const auto& rewrite : report.rewrites) {
    std::cout << "  rewrite: " << rewrite.name << ": " << rewrite.reason << '\n';
  }
  for (const auto& route : report.not_taken) {
    std::cout << "  not taken: " << route.name << ": " << route.reason << '\n';
  }
  std::cout << "  workspace, with any intermediates: " << report.workspace << " bytes\n";
}

template <class T>
ck::Report check_layer(ck::Context& context, ck::DataType type, example::Tolerance tolerance) {
  const auto x = example::random_tensor({rows, inputs});
  const auto w = example::random_tensor({inputs, outputs});
  const auto bias = example::random_tensor({outputs});
  auto y = example::cpu::matmul(x, w);
  for (std::size_t i = 0; i < y.values.size(); ++i) {
    const double sum = y.values[i] + bias.values[i % outputs];
    y.values[i] = sum * (1 + std::erf(sum / std::sqrt(2.0))) / 2;
  }

  const auto x_gpu = example::to_device<T>(x);
  const auto w_gpu = example::to_device<T>(w);
  const auto bias_gpu = example::to_device<T>(bias);
  const example::DeviceArray<T> y_gpu(y.values.size());
  ck::Report report =
      run(context, dense_layer(type), x_gpu.data(), w_gpu.data(), bias_gpu.data(), y_gpu.data());
  describe(report);
  example::check_close("y", example::to_host(y_gpu, y.dims), y, tolerance);
  return report;
}

}  // namespace

int main() {
  return example::run([] {
    example::require_gpu_for(dense_layer(ck::f16));
    ck::Context context;

    std::cout << "f16, which cuDNN's fusing engines are made for:\n";
    check_layer<__half>(context, ck::f16, example::f16_tolerance);

    // Those engines would round f32 to TF32. Precision is never traded for fusion unasked, so this
    // graph takes another route. Policy{}.precision(Precision::tf32) would allow the trade.
    std::cout << "\nTrue f32:\n";
    const ck::Report report = check_layer<float>(context, ck::f32, example::f32_tolerance);
    example::check(!report.rewrites.empty(), "the report names what was done to keep true f32");
  });
}
