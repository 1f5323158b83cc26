// A matmul in raw cudnnBackend calls. Example 2 is its twin by the builders.
//
// This is all that cuDNN needs, and it uses nothing of cudnnkit. It includes the step that is
// easiest to miss: the heuristics give a list of guesses, and any of them may fail.
#include <cuda_fp16.h>
#include <cudnn.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "support/support.hpp"

namespace {

constexpr std::int64_t batch = 2, m = 128, k = 64, n = 96;

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

// A descriptor must outlive every descriptor that it is set on.
using Descriptor = example::Owner<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor>;

Descriptor create(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t raw = nullptr;
  check(cudnnBackendCreateDescriptor(type, &raw));
  return Descriptor{raw};
}

// Every attribute is an array. The tag must match T, and nothing checks that it does.
template <class T>
void set(const Descriptor& descriptor, cudnnBackendAttributeName_t name,
         cudnnBackendAttributeType_t tag, std::initializer_list<T> values) {
  check(cudnnBackendSetAttribute(descriptor.get(), name, tag, values.size(), values.begin()));
}

void set(const Descriptor& descriptor, cudnnBackendAttributeName_t name, const Descriptor& part) {
  set(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {part.get()});
}

// cuDNN's matmul wants rank 3, with the batch first. The id is how a pointer finds the tensor.
Descriptor matrix(std::int64_t id, std::int64_t rows, std::int64_t columns) {
  Descriptor tensor = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  set(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_HALF});
  set(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, {batch, rows, columns});
  set<std::int64_t>(tensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64,
                    {rows * columns, columns, 1});
  set<std::int64_t>(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, {16});
  set(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, {id});
  check(cudnnBackendFinalize(tensor.get()));
  return tensor;
}

struct Choice {
  Descriptor heuristics;
  Descriptor config;
  Descriptor plan;
};

// Asks for the likely fastest engines, then for those that merely work, and takes the first that
// becomes a plan. For f32 data it would also have to pass over engines that round to TF32.
Choice choose_plan(cudnnHandle_t handle, const Descriptor& graph) {
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    Descriptor heuristics = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    set(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    set(heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {mode});
    check(cudnnBackendFinalize(heuristics.get()));

    // cuDNN does not create the results. It fills descriptors that the caller has created.
    std::vector<Descriptor> configs(16);
    std::vector<cudnnBackendDescriptor_t> raw;
    for (Descriptor& config : configs) {
      config = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
      raw.push_back(config.get());
    }
    std::int64_t count = 0;
    check(cudnnBackendGetAttribute(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, raw.size(), &count, raw.data()));
    if (count < static_cast<std::int64_t>(configs.size())) configs.resize(count);

    for (Descriptor& config : configs) {
      Descriptor plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      set(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle});
      set(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
      // A failure here is usual, and means only "try the next".
      if (cudnnBackendFinalize(plan.get()) == CUDNN_STATUS_SUCCESS)
        return {std::move(heuristics), std::move(config), std::move(plan)};
    }
  }
  throw example::CardTooOld{"cuDNN has no engine for this matmul here. See example 5."};
}

void multiply(const example::HostTensor& a_host, const example::HostTensor& b_host) {
  const Descriptor a = matrix(1, m, k), b = matrix(2, k, n), c = matrix(3, m, n);

  // The sums are in f32, although the data is f16.
  const Descriptor settings = create(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  set(settings, CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT});
  check(cudnnBackendFinalize(settings.get()));

  const Descriptor matmul = create(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
  set(matmul, CUDNN_ATTR_OPERATION_MATMUL_ADESC, a);
  set(matmul, CUDNN_ATTR_OPERATION_MATMUL_BDESC, b);
  set(matmul, CUDNN_ATTR_OPERATION_MATMUL_CDESC, c);
  set(matmul, CUDNN_ATTR_OPERATION_MATMUL_DESC, settings);
  check(cudnnBackendFinalize(matmul.get()));

  // So far no card was needed. A graph is for one card, which the handle names.
  std::cout << "The descriptors of the tensors and the matmul are finalized.\n";
  example::require_gpu();
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle));
  const example::Owner<cudnnHandle_t, cudnnDestroy> handle_owner{handle};

  const Descriptor graph = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  set(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle});
  set(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, matmul);
  check(cudnnBackendFinalize(graph.get()));

  const Choice choice = choose_plan(handle, graph);
  std::int64_t bytes = 0;
  check(cudnnBackendGetAttribute(choice.plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                 CUDNN_TYPE_INT64, 1, nullptr, &bytes));
  const example::DeviceArray<std::byte> workspace(bytes);
  const auto a_gpu = example::to_device<__half>(a_host);
  const auto b_gpu = example::to_device<__half>(b_host);
  const example::DeviceArray<__half> c_gpu(batch * m * n);

  const Descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  set<std::int64_t>(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, {1, 2, 3});
  set<void*>(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
             {a_gpu.data(), b_gpu.data(), c_gpu.data()});
  set<void*>(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {workspace.data()});
  check(cudnnBackendFinalize(pack.get()));

  check(cudnnBackendExecute(handle, choice.plan.get(), pack.get()));
  example::check_close("c", example::to_host(c_gpu, {batch, m, n}),
                       example::cpu::matmul(a_host, b_host), example::f16_tolerance);
}

}  // namespace

int main() {
  return example::run([] {
    multiply(example::random_tensor({batch, m, k}), example::random_tensor({batch, k, n}));
  });
}
