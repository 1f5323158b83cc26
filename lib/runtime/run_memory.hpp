#pragma once

#include <vector>

#include "driver/device_memory.hpp"
#include "runtime/capture.hpp"

namespace cudnnkit::detail {

// A block of device memory that runs use, and that the CUDA graphs which captured them point to.
class RunMemory {
 public:
  char* data() const { return current_.memory.data(); }
  std::size_t size() const { return current_.memory.size(); }

  // Call this before each run that uses the block.
  void use(cudaStream_t stream, const std::optional<Capture>& capture);

  // The old block is freed, unless a CUDA graph may still use it.
  void replace(DeviceMemory memory);

  // Frees the old blocks whose CUDA graphs are gone. `stream` must not be capturing.
  void free_old_blocks(cudaStream_t stream);
  bool has_old_blocks() const { return !old_.empty(); }

 private:
  struct Block {
    DeviceMemory memory;
    GraphWatch graphs;
  };

  Block current_;
  std::vector<Block> old_;
};

}  // namespace cudnnkit::detail
