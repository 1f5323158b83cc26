#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "driver/driver.hpp"

namespace cudnnkit::detail {

// One kernel in the current CUDA context. It may be destroyed while its launches are queued.
class LoadedKernel {
 public:
  // `image` is machine code or PTX.
  LoadedKernel(const std::string& image, const char* entry);
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel();

  void* global(const char* name) const;
  // Each launch then has this much `extern __shared__` memory.
  void share(unsigned bytes);
  void launch(unsigned blocks, unsigned threads, void** arguments, cudaStream_t stream) const;

 private:
  LoadedKernel() = default;

  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  unsigned shared_bytes_ = 0;
};

}  // namespace cudnnkit::detail
