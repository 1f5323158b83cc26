#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "driver/cuda_context.hpp"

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
  // Each launch may then start before the results of the kernel before it are visible. This is for
  // a kernel that begins by waiting for them, which needs sm_90.
  void start_early();
  void launch(unsigned blocks, unsigned threads, void** arguments, cudaStream_t stream) const;

 private:
  LoadedKernel() = default;

  std::optional<CudaContext> context_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  unsigned shared_bytes_ = 0;
  bool starts_early_ = false;
};

// It has no arguments, and does nothing.
std::shared_ptr<const LoadedKernel> load_empty_kernel();

}  // namespace cudnnkit::detail
