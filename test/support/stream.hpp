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

// Ends the stream's capture, and returns the number of nodes that it recorded.
inline std::size_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  require_cuda(cudaStreamEndCapture(stream, &graph));
  std::size_t nodes = 1;
  require_cuda(cudaGraphGetNodes(graph, nullptr, &nodes));
  require_cuda(cudaGraphDestroy(graph));
  return nodes;
}

}  // namespace cudnnkit::test
