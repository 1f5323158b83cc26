#pragma once

// Owners for the few CUDA objects that the examples need. cudnnkit takes plain pointers and
// streams, so a real program would use whatever it already has.
#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace example {

inline void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string{call} + ": " + cudaGetErrorString(status));
  }
}

/// Owns a C handle, which `destroy` releases.
template <class Handle, auto destroy>
struct Destroyer {
  void operator()(Handle handle) const noexcept { destroy(handle); }
};
template <class Handle, auto destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle, destroy>>;

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using CudaGraph = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return Stream{stream};
}

/// Records what `work` queues on `stream`, without running it, for cudaGraphLaunch.
template <class Work>
CudaGraph capture(cudaStream_t stream, const Work& work) {
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  work();
  cudaGraph_t recording = nullptr;
  check_cuda(cudaStreamEndCapture(stream, &recording), "cudaStreamEndCapture");
  const Owner<cudaGraph_t, cudaGraphDestroy> owner{recording};
  cudaGraphExec_t graph = nullptr;
  check_cuda(cudaGraphInstantiateWithFlags(&graph, recording, 0), "cudaGraphInstantiate");
  return CudaGraph{graph};
}

/// Device memory. Every transfer waits for the whole device, so it is ordered with any stream.
template <class T>
class DeviceArray {
 public:
  /// Starts as all ones, which is NaN in every floating type: an unwritten result fails its check.
  explicit DeviceArray(std::size_t size) : size_(size) {
    if (size == 0) return;
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes()), "cudaMalloc");
    memory_.reset(memory);
    check_cuda(cudaMemset(memory, 0xff, bytes()), "cudaMemset");
    wait();
  }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    upload(values);
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  void upload(const std::vector<T>& values) {
    if (values.size() != size_) throw std::length_error("an upload must fill the whole array");
    wait();
    check_cuda(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice), "cudaMemcpy");
    wait();
  }
  std::vector<T> download() const {
    std::vector<T> values(size_);
    wait();
    check_cuda(cudaMemcpy(values.data(), data(), bytes(), cudaMemcpyDeviceToHost), "cudaMemcpy");
    return values;
  }

 private:
  static void wait() { check_cuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); }

  std::size_t size_;
  Owner<void*, cudaFree> memory_;
};

}  // namespace example
