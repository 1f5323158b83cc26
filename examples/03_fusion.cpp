// y = relu(alpha * (a b) + bias) as one kernel, by the builders.
//
// Operations are joined by the tensors that they share. Two kinds of tensor have no device memory:
// a virtual one passes from one operation to the next inside the kernel, and a by-value one is a
// number that the host gives with each launch.
#include <cuda_fp16.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend.hpp>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

int main() {
  return example::run([] {
    constexpr std::int64_t m = 128, k = 64, n = 96;

    const auto a = be::TensorBuilder{"a", ck::f16, {1, m, k}}.build();
    const auto b = be::TensorBuilder{"b", ck::f16, {1, k, n}}.build();
    const auto y = be::TensorBuilder{"y", ck::f16, {1, m, n}}.build();
    // Every tensor has the same rank. A size of 1 is broadcast, so this adds to each row.
    const auto bias = be::TensorBuilder{"bias", ck::f16, {1, 1, n}}.build();
    // IS_BY_VALUE. Its type is that of the arithmetic, and not that of the data.
    const auto alpha = be::TensorBuilder{"alpha", ck::f32, {1, 1, 1}}.by_value().build();

    // A builder that is given no result makes one with IS_VIRTUAL. It is in f32, so that nothing is
    // rounded until y is stored. An operation stands for its result.
    using Mode = ck::PointwiseMode;
    const auto product = be::MatmulBuilder{a, b}.build();
    const auto scaled = be::PointwiseBuilder{Mode::mul, {product, alpha}}.build();
    const auto sum = be::PointwiseBuilder{Mode::add, {scaled, bias}}.build();
    const auto relu = be::PointwiseBuilder{Mode::relu, {sum}, y}.build();

    example::require_gpu_for({relu});
    const be::Handle handle;
    if (be::Target{handle}.compute_capability().major < 7)
      throw example::CardTooOld{"cuDNN fuses a matmul only from Volta on. See example 5."};
    // The last operation brings along those whose results it reads.
    const auto graph = be::OperationGraphBuilder{handle}.add(relu).build();
    const auto plan = be::first_plan(graph);  // cuDNN may compile a kernel here.

    const auto a_host = example::random_tensor(a.dims());
    const auto b_host = example::random_tensor(b.dims());
    const auto bias_host = example::random_tensor(bias.dims());
    const auto a_gpu = example::to_device<__half>(a_host);
    const auto b_gpu = example::to_device<__half>(b_host);
    const auto bias_gpu = example::to_device<__half>(bias_host);
    const example::DeviceArray<__half> y_gpu(m * n);
    const example::DeviceArray<std::byte> workspace(plan.workspace_size());

    // One plan serves any alpha. Virtual tensors are not bound at all.
    for (const double factor : {0.5, -2.0}) {
      be::VariantPackBuilder pack{plan};
      pack.bind(a, a_gpu.data()).bind(b, b_gpu.data()).bind(bias, bias_gpu.data());
      pack.bind(y, y_gpu.data()).value(alpha, factor);
      be::execute(handle, pack.workspace(workspace.data(), workspace.bytes()).build());

      auto expected = example::cpu::matmul(a_host, b_host);
      for (std::size_t i = 0; i < expected.values.size(); ++i) {
        expected.values[i] = std::max(factor * expected.values[i] + bias_host.values[i % n], 0.0);
      }
      example::check_close("y", example::to_host(y_gpu, y.dims()), expected,
                           example::f16_tolerance);
    }
  });
}
