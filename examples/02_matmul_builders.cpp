// The matmul of example 1 by the builders, descriptor by descriptor.
//
// cuDNN's backend API has one kind of object, the descriptor. Each is made the same way:
// cudnnBackendCreateDescriptor, cudnnBackendSetAttribute for each attribute, cudnnBackendFinalize.
// One builder stands for one such sequence, and takes what the stage before it built:
//
//   tensors -> operation -> operation graph -> engine config -> execution plan -> variant pack
//
// The comments name the descriptors and attributes, less their CUDNN_BACKEND_ and CUDNN_ATTR_.
// Run it with CUDNNKIT_LOG=2 to watch each call.
#include <cuda_fp16.h>

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend.hpp>
#include <iostream>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;

namespace {

// `first_plan` never rewrites, so the problem must be one that cuDNN has an engine for: rank 3,
// with the batch first, and f16 rows of a multiple of 16 bytes. Example 5 shows why it is not f32.
constexpr std::int64_t batch = 2, m = 128, k = 64, n = 96;

void step_by_step(const example::HostTensor& a_host, const example::HostTensor& b_host) {
  // TENSOR_DESCRIPTOR, with TENSOR_DATA_TYPE, TENSOR_DIMENSIONS, TENSOR_STRIDES,
  // TENSOR_BYTE_ALIGNMENT and TENSOR_UNIQUE_ID. A tensor holds no pointer: its id is how it is
  // given one later. `a` spells out every attribute, and the others take the defaults.
  const be::Tensor a = be::TensorBuilder{"a", ck::f16, {batch, m, k}}
                           .strides({m * k, k, 1})
                           .alignment(16)
                           .id(1)
                           .build();
  const be::Tensor b = be::TensorBuilder{"b", ck::f16, {batch, k, n}}.build();
  const be::Tensor c = be::TensorBuilder{"c", ck::f16, {batch, m, n}}.build();

  // Two descriptors. MATMUL_DESCRIPTOR has MATMUL_COMP_TYPE, the type of the sums, which is f32
  // even for f16 data. OPERATION_MATMUL_DESCRIPTOR joins it to the tensors, through
  // OPERATION_MATMUL_ADESC, _BDESC, _CDESC and _DESC.
  const be::Operation matmul = be::MatmulBuilder{a, b, c}.build();

  // cudnnCreate and cudnnSetStream. The handle says which card to plan for and where to launch.
  example::require_gpu_for({matmul});
  const be::Handle handle;
  if (be::Target{handle}.compute_capability().major < 7)
    throw example::CardTooOld{"before Volta, cuDNN may have no matmul engine. See example 5."};

  // OPERATIONGRAPH_DESCRIPTOR, with OPERATIONGRAPH_OPS and OPERATIONGRAPH_HANDLE. Even a single
  // operation needs one. That it builds does not mean that any engine can run it.
  const be::OperationGraph graph = be::OperationGraphBuilder{handle}.add(matmul).build();

  // ENGINEHEUR_DESCRIPTOR, with ENGINEHEUR_OPERATION_GRAPH and ENGINEHEUR_MODE. Reading
  // ENGINEHEUR_RESULTS with cudnnBackendGetAttribute gives ENGINECFG_DESCRIPTORs, best first.
  const be::Heuristics heuristics = be::HeuristicsBuilder{graph}.build();
  std::cout << "cuDNN suggests " << heuristics.configs().size() << " engine configs\n";

  // EXECUTION_PLAN_DESCRIPTOR, with EXECUTION_PLAN_ENGINE_CONFIG. A config is only a suggestion,
  // and finalizing its plan may fail. So first_plan does what every caller must: it goes down
  // that list with an ExecutionPlanBuilder until one works. This is the slow step; keep the plan.
  const be::ExecutionPlan plan = be::first_plan(graph);

  // EXECUTION_PLAN_WORKSPACE_SIZE. cuDNN allocates nothing, so scratch memory is the caller's.
  const example::DeviceArray<std::byte> workspace(plan.workspace_size());
  std::cout << "engine " << plan.config().engine().index() << " needs " << workspace.bytes()
            << " bytes of workspace\n";

  const auto a_gpu = example::to_device<__half>(a_host);
  const auto b_gpu = example::to_device<__half>(b_host);
  const example::DeviceArray<__half> c_gpu(example::count(c.dims()));

  // VARIANT_PACK_DESCRIPTOR, with VARIANT_PACK_UNIQUE_IDS, VARIANT_PACK_DATA_POINTERS and
  // VARIANT_PACK_WORKSPACE. Pointers come last so that one plan can serve any number of buffers.
  const be::VariantPack pack = be::VariantPackBuilder{plan}
                                   .bind(a, a_gpu.data())
                                   .bind(b, b_gpu.data())
                                   .bind(c, c_gpu.data())
                                   .workspace(workspace.data(), workspace.bytes())
                                   .build();

  // cudnnBackendExecute only queues the work, and the workspace must outlive it.
  be::execute(handle, pack);
  example::check_close("c", example::to_host(c_gpu, c.dims()), example::cpu::matmul(a_host, b_host),
                       example::f16_tolerance);
}

// The same again, without the commentary.
void in_brief(const __half* a_data, const __half* b_data, __half* c_data) {
  // [builders]
  const be::Handle handle;
  const auto a = be::TensorBuilder{"a", ck::f16, {batch, m, k}}.build();
  const auto b = be::TensorBuilder{"b", ck::f16, {batch, k, n}}.build();
  const auto c = be::TensorBuilder{"c", ck::f16, {batch, m, n}}.build();
  const auto matmul = be::MatmulBuilder{a, b, c}.build();
  const auto graph = be::OperationGraphBuilder{handle}.add(matmul).build();
  const auto plan = be::first_plan(graph);

  const example::DeviceArray<std::byte> workspace(plan.workspace_size());  // Any device memory.
  be::VariantPackBuilder pack{plan};
  pack.bind(a, a_data).bind(b, b_data).bind(c, c_data);
  be::execute(handle, pack.workspace(workspace.data(), workspace.bytes()).build());
  // [/builders]
  example::check_cuda(cudaStreamSynchronize(handle.stream()), "cudaStreamSynchronize");
}

}  // namespace

int main() {
  return example::run([] {
    const auto a = example::random_tensor({batch, m, k});
    const auto b = example::random_tensor({batch, k, n});
    step_by_step(a, b);

    const auto c = example::cpu::matmul(a, b);
    const example::DeviceArray<__half> c_gpu(c.values.size());
    in_brief(example::to_device<__half>(a).data(), example::to_device<__half>(b).data(),
             c_gpu.data());
    example::check_close("c again", example::to_host(c_gpu, c.dims), c, example::f16_tolerance);
  });
}
