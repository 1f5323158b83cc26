#pragma once

#include "support/device_buffer.hpp"

namespace cudnnkit::test {

// A stream that calls CUDA directly, and does not wait for the default one.
class OwnStream {
 public:
  OwnStream() { require_cuda(cudaStreamCreateWithFlags(&raw_, cudaStreamNonBlocking)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { static_cast<void>(cudaStreamDestroy(raw_)); }
  cudaStream_t raw() const { return raw_; }

 private:
  cudaStream_t raw_ = nullptr;
};

}  // namespace cudnnkit::test
