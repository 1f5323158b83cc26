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

// Keeps the object alive while the graph, a copy of it or an executable made from it can be
// launched.
void keep_for_graph(cudaGraph_t graph, std::shared_ptr<const void> object);
// The same, but at most once for each capture.
void keep_for_graph(const Capture& capture, std::shared_ptr<const void> object);

// Lets go of the objects whose graphs are gone. CUDA reports that on a thread which may not call
// CUDA, so it is left to the library's next call that may wait for the device.
void release_after_graphs() noexcept;

}  // namespace cudnnkit::detail
