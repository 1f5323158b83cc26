#include "runtime/run_memory.hpp"

#include <utility>

namespace cudnnkit::detail {

void RunMemory::use(cudaStream_t stream, const std::optional<Capture>& capture) {
  if (capture) {
    current_.graphs.add(*capture);
  } else {
    current_.memory.used_on(stream);
  }
}

void RunMemory::replace(DeviceMemory memory) {
  Block old = std::exchange(current_, {std::move(memory), {}});
  if (old.graphs.any_alive()) old_.push_back(std::move(old));
}

void RunMemory::free_old_blocks(cudaStream_t stream) {
  for (auto block = old_.begin(); block != old_.end();) {
    // The stream that it was last used on may be gone by now.
    block->memory.used_on(stream);
    block = block->graphs.any_alive() ? std::next(block) : old_.erase(block);
  }
}

}  // namespace cudnnkit::detail
