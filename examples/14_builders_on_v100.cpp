// y = gelu(a b + bias) in f32, by the builders, on a V100.
//
// cuDNN has no engine for this graph there, and on newer cards only engines that round to TF32.
// `first_plan` would throw. `compile` takes the very same graph, and rewrites it into steps that do
// have engines.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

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

    // This much needs no GPU.
    std::cout << ck::explain(v100, graph) << '\n';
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
