// y = gelu(a b + bias) in f32, by the builders, on a V100.
//
// cuDNN has no engine for this graph there, and on newer cards only engines that round to TF32. So
// `first_plan`, which gives cuDNN exactly what it was given, throws. `compile` takes the very same
// graph, and rewrites it into steps that the card can run.
//
// cuDNN can plan from a description of a card, so all but the last part needs no GPU.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <stdexcept>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

namespace {

// Every descriptor is valid, so the trouble shows only when an engine is wanted.
void first_plan_is_refused(const be::OperationGraph& graph) {
  try {
    be::first_plan(graph);
  } catch (const ck::Error& error) {
    if (error.kind() != ck::ErrorKind::no_route) throw;
    std::cout << "first_plan is refused:\n" << error.what() << "\n\n";
    return;
  }
  throw std::runtime_error("expected no f32 matmul engine for the description of a V100");
}

void show_routes(const ck::DeviceProfile& v100, const be::OperationGraph& graph) {
  // [explain]
  const ck::Report report = ck::explain(v100, graph);  // v100 is DeviceProfile::named("v100").
  std::cout << report;
  // [/explain]
  example::check(!report.failure && !report.rewrites.empty(), "a rewrite gives the V100 a route");

  // With no cuBLASLt, a convolution engine multiplies. Those compute true f32 on any card,
  // and a matmul is a 1x1 convolution: b is an image of K channels and N pixels, and a is M
  // filters.
  std::cout << '\n' << ck::explain(v100, graph, ck::Policy{}.forbid(ck::Feature::cublas));

  // A program that would rather fail than fall back can say so.
  const ck::Report strict = ck::explain(v100, graph, ck::Policy{}.forbid(ck::Feature::rewriting));
  example::check(strict.failure.has_value(), "there is no route without rewriting");
}

}  // namespace

int main() {
  return example::run([] {
    constexpr std::int64_t m = 128, k = 64, n = 96;
    const ck::DeviceProfile v100 = ck::DeviceProfile::named("v100");

    // [graph]
    const auto a = be::TensorBuilder{"a", ck::f32, {1, m, k}}.build();
    const auto b = be::TensorBuilder{"b", ck::f32, {1, k, n}}.build();
    const auto bias = be::TensorBuilder{"bias", ck::f32, {1, 1, n}}.build();
    const auto y = be::TensorBuilder{"y", ck::f32, {1, m, n}}.build();
    const auto product = be::MatmulBuilder{a, b}.build();
    const auto sum = be::PointwiseBuilder{ck::PointwiseMode::add, {product, bias}}.build();
    const auto gelu = be::PointwiseBuilder{ck::PointwiseMode::gelu, {sum}, y}.build();
    const auto graph = be::OperationGraphBuilder{v100}.add(gelu).build();
    // [/graph]

    first_plan_is_refused(graph);
    show_routes(v100, graph);
    example::require_gpu();

    const auto a_host = example::random_tensor(a.dims());
    const auto b_host = example::random_tensor(b.dims());
    const auto bias_host = example::random_tensor(bias.dims());
    const auto a_gpu = example::to_device<float>(a_host);
    const auto b_gpu = example::to_device<float>(b_host);
    const auto bias_gpu = example::to_device<float>(bias_host);
    const example::DeviceArray<float> y_gpu(m * n);

    // `route_for` takes the V100's route on whatever card is here. On a V100, leave it out.
    // [run]
    ck::Context context;
    const ck::Plan plan = ck::compile(context, graph, ck::Policy{}.route_for(v100));
    plan.run(context,
             {{a, a_gpu.data()}, {b, b_gpu.data()}, {bias, bias_gpu.data()}, {y, y_gpu.data()}});
    // [/run]

    auto expected = example::cpu::matmul(a_host, b_host);
    for (std::size_t i = 0; i < expected.values.size(); ++i) {
      const double x = expected.values[i] + bias_host.values[i % n];
      expected.values[i] = x * (1 + std::erf(x / std::sqrt(2.0))) / 2;
    }
    example::check_close("y", example::to_host(y_gpu, y.dims()), expected, example::f32_tolerance);
  });
}
