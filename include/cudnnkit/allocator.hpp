#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cudnnkit/export.hpp>

namespace cudnnkit {

/// A source of device memory, to use in place of cudaMalloc.
class CUDNNKIT_API Allocator {
 public:
  virtual ~Allocator() = default;
  /// Memory aligned to 256 bytes for use on `stream`, or null if there is none.
  virtual void* allocate(std::size_t bytes, cudaStream_t stream) = 0;
  /// Work queued on `stream` may still use the memory.
  virtual void deallocate(void* pointer, std::size_t bytes, cudaStream_t stream) noexcept = 0;
};

}  // namespace cudnnkit
