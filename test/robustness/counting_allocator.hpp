#pragma once

#include <cudnnkit/context.hpp>
#include <limits>
#include <vector>

namespace cudnnkit::test {

// Counts device memory, and refuses blocks above a limit.
struct CountingAllocator : Allocator {
  void* allocate(std::size_t bytes, cudaStream_t) override {
    ++requests;
    void* pointer = nullptr;
    if (bytes > largest_block || cudaMalloc(&pointer, bytes) != cudaSuccess) return nullptr;
    bytes_held += bytes;
    return pointer;
  }

  void deallocate(void* pointer, std::size_t bytes, cudaStream_t stream) noexcept override {
    freed_on.push_back(stream);
    static_cast<void>(cudaFree(pointer));
    bytes_held -= bytes;
  }

  std::size_t largest_block = std::numeric_limits<std::size_t>::max();
  std::size_t requests = 0;
  std::size_t bytes_held = 0;
  std::vector<cudaStream_t> freed_on;
};

}  // namespace cudnnkit::test
