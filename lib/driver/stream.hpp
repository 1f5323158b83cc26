#pragma once

#include <cuda_runtime_api.h>

#include "driver/cuda_context.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {

// A stream that does not wait for the default one, and that can be captured.
class Stream {
 public:
  Stream() { CK_CHECK(cudaStreamCreateWithFlags, &raw_, cudaStreamNonBlocking); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (!context_.has_ended()) CK_RELEASE(cudaStreamDestroy, raw_);
  }

  cudaStream_t raw() const { return raw_; }

 private:
  CudaContext context_ = CudaContext::current();
  cudaStream_t raw_ = nullptr;
};

}  // namespace cudnnkit::detail
