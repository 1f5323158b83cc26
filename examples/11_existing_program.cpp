// Living in a program that already has a cuDNN handle, a stream, an allocator and raw descriptors.
//
// cudnnkit borrows all of them and takes over none, so it can be adopted one call at a time.
#include <cudnn.h>

#include <cmath>
#include <cstddef>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;
using example::check_close, example::f32_tolerance, example::to_device, example::to_host;
using example::cpu::ConvShape;

namespace {

void check_cudnn(cudnnStatus_t status, const std::string& call) {
  if (status != CUDNN_STATUS_SUCCESS) {
    throw std::runtime_error(call + ": " + cudnnGetErrorString(status));
  }
}

// Stands for the program's memory pool. This one only counts.
class CountingAllocator : public ck::Allocator {
 public:
  void* allocate(std::size_t bytes, cudaStream_t /*stream*/) override {
    void* pointer = nullptr;
    if (cudaMalloc(&pointer, bytes) != cudaSuccess) return nullptr;
    lent_ += bytes;
    return pointer;
  }
  // Queued work may still use the memory. cudaFree waits for it; a pool would order by `stream`.
  void deallocate(void* pointer, std::size_t bytes, cudaStream_t /*stream*/) noexcept override {
    cudaFree(pointer);
    returned_ += bytes;
  }

  std::size_t lent() const { return lent_; }
  std::size_t returned() const { return returned_; }

 private:
  std::size_t lent_ = 0;
  std::size_t returned_ = 0;
};

ck::Context borrow(cudnnHandle_t handle, const std::shared_ptr<ck::Allocator>& allocator) {
  // [borrow]
  // Work goes through the program's handle, on that handle's stream, with the program's memory.
  ck::Context context{ck::ContextOptions{}.handle(handle).allocator(allocator)};
  // [/borrow]
  return context;
}

example::CudaGraph record(ck::Context& context, const ck::Plan& plan,
                          const std::vector<ck::Binding>& bindings) {
  using example::check_cuda;
  // [capture]
  // compile() has reserved all memory, and run() neither allocates nor waits.
  cudaGraph_t recording = nullptr;
  check_cuda(cudaStreamBeginCapture(context.stream(), cudaStreamCaptureModeGlobal), "begin");
  plan.run(context, bindings);
  check_cuda(cudaStreamEndCapture(context.stream(), &recording), "end");
  cudaGraphExec_t replay = nullptr;  // For cudaGraphLaunch.
  check_cuda(cudaGraphInstantiateWithFlags(&replay, recording, 0), "instantiate");
  // [/capture]
  check_cuda(cudaGraphDestroy(recording), "cudaGraphDestroy");
  return example::CudaGraph{replay};
}

void replay_a_cuda_graph(ck::Context& context, const CountingAllocator& allocator,
                         const ConvShape& shape) {
  ck::Graph graph;
  const auto x = graph.input("x", shape.x);
  const auto w = graph.input("w", shape.w);
  const auto y = graph.output("y", graph.tanh(graph.conv(x, w, shape.conv)));
  const ck::Plan plan = ck::compile(context, graph);
  std::cout << plan.report();
  const std::size_t reserved = allocator.lent();
  example::check(reserved >= plan.report().workspace, "the workspace came from the allocator");

  const auto w_host = example::random_tensor(shape.w);
  const auto w_gpu = to_device<float>(w_host);
  example::DeviceArray<float> x_gpu(example::count(shape.x));
  const example::DeviceArray<float> y_gpu(example::count(shape.y));
  const example::CudaGraph replay =
      record(context, plan, {{x, x_gpu.data()}, {w, w_gpu.data()}, {y, y_gpu.data()}});

  // A recording holds pointers and not contents, so new data goes into the same buffers. It also
  // points into the context's workspace: keep the context and the plan while it is in use.
  for (const char* name : {"the first replay", "a replay on new data"}) {
    const auto x_host = example::random_tensor(shape.x);
    x_gpu.upload({x_host.values.begin(), x_host.values.end()});
    example::check_cuda(cudaGraphLaunch(replay.get(), context.stream()), "cudaGraphLaunch");

    auto expected = example::cpu::conv(x_host, w_host, shape);
    for (double& value : expected.values) value = std::tanh(value);
    check_close(name, to_host(y_gpu, shape.y), expected, f32_tolerance);
  }
  example::check(allocator.lent() == reserved, "running allocated nothing");
}

// Descriptor sets any attribute of any descriptor, which reaches whatever has no builder. This is
// the work of ConvBuilder::forward, less its checks.
be::Operation conv_by_attributes(const be::Tensor& x, const be::Tensor& w, const be::Tensor& y) {
  // [descriptor]
  const ck::Dims ones{1, 1};
  be::Descriptor geometry{CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR};
  geometry.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2)
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, ones)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, ones)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, ones)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, ones)
      .finalize();
  be::Descriptor operation{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR};
  operation.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, x.descriptor())
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, w.descriptor())
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y.descriptor())
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, geometry)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.0F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.0F)
      .finalize();
  return {operation, {x, w}, {y}};  // A be::Operation, with its inputs and outputs.
  // [/descriptor]
}

void mix_with_raw_calls(cudnnHandle_t handle, const ConvShape& shape) {
  const auto x = be::TensorBuilder{"x", ck::f32, shape.x}.build();
  const auto w = be::TensorBuilder{"w", ck::f32, shape.w}.build();
  const auto y = be::TensorBuilder{"y", ck::f32, shape.y}.build();
  const auto plan = be::first_plan(be::OperationGraphBuilder{be::Handle::borrow(handle)}
                                       .add(conv_by_attributes(x, w, y))
                                       .build());

  const auto x_host = example::random_tensor(shape.x);
  const auto w_host = example::random_tensor(shape.w);
  const auto x_gpu = to_device<float>(x_host);
  const auto w_gpu = to_device<float>(w_host);
  const example::DeviceArray<float> y_gpu(example::count(shape.y));
  const example::DeviceArray<std::byte> workspace(plan.workspace_size());
  const auto pack = be::VariantPackBuilder{plan}
                        .bind(x, x_gpu.data())
                        .bind(w, w_gpu.data())
                        .bind(y, y_gpu.data())
                        .workspace(workspace.data(), workspace.bytes())
                        .build();

  // Everything built has raw(), for code that calls cuDNN itself. The object still owns it.
  check_cudnn(cudnnBackendExecute(handle, plan.raw(), pack.raw()), "cudnnBackendExecute");
  check_close("a raw launch", to_host(y_gpu, shape.y), example::cpu::conv(x_host, w_host, shape),
              f32_tolerance);
}

}  // namespace

int main() {
  return example::run([] {
    example::require_gpu();  // Nothing can be borrowed without one.
    const ConvShape shape{{2, 3, 12, 12}, {8, 3, 3, 3}, {2, 8, 12, 12}, ck::Conv{}.padding(1)};

    // What the program had before it met cudnnkit.
    const example::Stream stream = example::make_stream();
    cudnnHandle_t handle = nullptr;
    check_cudnn(cudnnCreate(&handle), "cudnnCreate");
    const example::Owner<cudnnHandle_t, cudnnDestroy> handle_owner{handle};
    check_cudnn(cudnnSetStream(handle, stream.get()), "cudnnSetStream");
    const auto allocator = std::make_shared<CountingAllocator>();

    {
      ck::Context context = borrow(handle, allocator);
      example::check(context.stream() == stream.get(), "the context uses the program's stream");
      replay_a_cuda_graph(context, *allocator, shape);
    }
    example::check(allocator->returned() == allocator->lent(), "the context gave its memory back");

    // The context is gone, and the handle that it borrowed still works.
    mix_with_raw_calls(handle, shape);
  });
}
