// The shortest way to a result: a 2x3 matrix times a transposed 4x3 one, in one call.
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>

#include "support/support.hpp"

namespace ck = cudnnkit;

namespace {

void multiply(const float* a, const float* b, float* c) {
  // [matmul]
  // a, b and c point to floats in device memory. c = a times b transposed.
  ck::Context context;
  const ck::Plan plan = ck::matmul(context, ck::view(a, {2, 3}), ck::view(b, {4, 3}).transposed(),
                                   ck::view(c, {2, 4}));
  context.synchronize();
  std::cout << plan.report();  // What ran, and why.
  // [/matmul]
}

}  // namespace

int main() {
  return example::run([] {
    example::require_gpu();
    const auto a = example::random_tensor({2, 3});
    const auto b_transposed = example::random_tensor({3, 4});
    const auto a_gpu = example::to_device<float>(a);
    const auto b_gpu = example::to_device<float>(b_transposed, ck::transposed);
    const example::DeviceArray<float> c_gpu(example::count({2, 4}));

    multiply(a_gpu.data(), b_gpu.data(), c_gpu.data());

    example::check_close("c", example::to_host(c_gpu, {2, 4}),
                         example::cpu::matmul(a, b_transposed), example::f32_tolerance);
  });
}
