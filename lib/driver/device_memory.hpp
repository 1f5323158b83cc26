#pragma once

#include <cudnnkit/allocator.hpp>
#include <memory>
#include <vector>

#include "driver/cuda_context.hpp"
#include "driver/event.hpp"

namespace cudnnkit::detail {

// Where device memory comes from: the caller's allocator if there is one, else cudaMalloc.
struct MemorySource {
  std::shared_ptr<Allocator> allocator;
  cudaStream_t stream = nullptr;
};

// A block on the device that is current at construction.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  // Throws out_of_memory, with the bytes needed and free.
  DeviceMemory(MemorySource source, std::size_t bytes);
  DeviceMemory(DeviceMemory&& other) noexcept { *this = std::move(other); }
  DeviceMemory& operator=(DeviceMemory&& other) noexcept;
  ~DeviceMemory();

  char* data() const { return static_cast<char*>(data_); }
  std::size_t size() const { return size_; }
  // The allocator is given this stream when the block is freed.
  void used_on(cudaStream_t stream) { source_.stream = stream; }
  // For a block that may outlive its streams, or be used on several. Before it goes back to a
  // caller's allocator, the host then waits for each such event. Threads may call this at once.
  void used_until(const std::shared_ptr<const Event>& event);

 private:
  MemorySource source_;
  std::vector<std::shared_ptr<const Event>> last_uses_;
  std::optional<CudaContext> context_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace cudnnkit::detail
