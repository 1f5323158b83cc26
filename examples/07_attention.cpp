// Causal attention by the builders, on any card.
//
// cuDNN has no single operation for this in most versions. It knows a pattern of two matmuls with a
// softmax between them, and from Ampere on it runs that pattern as one kernel. AttentionBuilder
// assembles the pattern. On an older card, `compile` runs it as a fused kernel of this library.
#include <cuda_fp16.h>

#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <vector>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

int main() {
  return example::run([] {
    constexpr std::int64_t length = 128, head_size = 64;
    // [attention]
    const auto heads = [](const char* name) {  // Samples, heads, positions and features.
      return be::TensorBuilder{name, ck::f16, {1, 1, length, head_size}}.build();
    };
    const be::Tensor q = heads("q"), k = heads("k"), v = heads("v"), o = heads("o");
    const std::vector<be::Operation> pattern =
        be::AttentionBuilder::forward(q, k, v, o).causal().build();
    // [/attention]
    std::cout << "The pattern has " << pattern.size() << " operations.\n";

    example::require_gpu_for(pattern);
    ck::Context context;
    const auto graph =
        be::OperationGraphBuilder{be::Handle::borrow(context.raw())}.add(pattern).build();

    const auto q_host = example::random_tensor(q.dims());
    const auto k_host = example::random_tensor(k.dims());
    const auto v_host = example::random_tensor(v.dims());
    const auto q_gpu = example::to_device<__half>(q_host);
    const auto k_gpu = example::to_device<__half>(k_host);
    const auto v_gpu = example::to_device<__half>(v_host);
    const auto expected =
        example::cpu::attention(q_host, k_host, v_host, example::cpu::Mask::causal);

    // This card's own route, and then that of a V100.
    for (const ck::Policy& policy : {ck::Policy{}, ck::Policy{}.route_for(example::v100())}) {
      const ck::Plan plan = ck::compile(context, graph, policy);
      std::cout << plan.report().summary();
      const example::DeviceArray<__half> o_gpu(example::count(o.dims()));
      plan.run(context,
               {{q, q_gpu.data()}, {k, k_gpu.data()}, {v, v_gpu.data()}, {o, o_gpu.data()}});
      example::check_close("o", example::to_host(o_gpu, o.dims()), expected,
                           example::f16_tolerance);
    }
  });
}
