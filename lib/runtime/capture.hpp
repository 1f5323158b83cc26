#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>

namespace cudnnkit::detail {

// A CUDA graph that a stream is recording.
struct Capture {
  unsigned long long id = 0;
  cudaGraph_t graph = nullptr;  // Null if an error has spoilt the capture.
};

std::optional<Capture> capture_of(cudaStream_t stream);

// Tells whether any of some CUDA graphs can still be launched.
class GraphWatch {
 public:
  // Adds the graph that is being recorded, and with it every copy and executable made from it.
  void add(const Capture& capture);

  // CUDA says that a graph is gone from a thread of its own, so this can stay true a little longer.
  bool any_alive() const { return token_.use_count() > 1; }

 private:
  std::shared_ptr<const char> token_;  // Each graph owns a copy.
  std::optional<unsigned long long> last_added_;
};

}  // namespace cudnnkit::detail
