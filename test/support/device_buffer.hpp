#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// These call CUDA directly, so that an interceptor sees only what the library does.
namespace cudnnkit::test {

inline void require_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Device memory for `count` elements. Copies wait for the whole device.
template <class T = float>
class DeviceBuffer {
 public:
  explicit DeviceBuffer(std::size_t count) : count_(count) {
    void* memory = nullptr;
    if (count > 0) require_cuda(cudaMalloc(&memory, bytes()));
    memory_.reset(memory);
  }
  explicit DeviceBuffer(const std::vector<T>& values) : DeviceBuffer(values.size()) {
    write(values);
  }

  void write(const std::vector<T>& values) const {
    require_cuda(cudaDeviceSynchronize());
    require_cuda(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
    require_cuda(cudaDeviceSynchronize());
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t bytes() const { return count_ * sizeof(T); }

  std::vector<T> read() const {
    std::vector<T> values(count_);
    require_cuda(cudaDeviceSynchronize());
    require_cuda(cudaMemcpy(values.data(), data(), bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

  // Sets every bit, which is a NaN in each floating-point type.
  void spoil() const {
    require_cuda(cudaMemset(data(), 0xff, bytes()));
    require_cuda(cudaDeviceSynchronize());
  }

 private:
  struct Free {
    void operator()(void* memory) const { static_cast<void>(cudaFree(memory)); }
  };

  std::size_t count_;
  std::unique_ptr<void, Free> memory_;
};

}  // namespace cudnnkit::test
