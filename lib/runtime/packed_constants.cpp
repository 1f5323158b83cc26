#include "runtime/packed_constants.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "core/text.hpp"

namespace cudnnkit::detail {

PackedConstants::PackedConstants(MemorySource source, std::size_t bytes)
    : allocator_(source.allocator) {
  memory_.replace(DeviceMemory(std::move(source), bytes));
}

void PackedConstants::leave_block_to_graphs(cudaStream_t stream,
                                            const std::optional<Capture>& capture) {
  if (!capture) {
    memory_.free_old_blocks(stream);
    memory_.replace(DeviceMemory({allocator_, stream}, memory_.size()));
    reading_ = repacking_ = {};
    return;
  }
  // Nothing can be allocated during a capture. A graph that was just destroyed is given time to go.
  for (int waited = 0; waited < 200 && reading_.any_alive(); ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!reading_.any_alive()) return;
  fail(ErrorKind::invalid_binding,
       "run: a constant is bound to a new pointer during a capture, but a CUDA graph still reads "
       "the packed copy of the old one. Compile a plan for each set of constants, or declare the "
       "tensor with Graph::input.");
}

bool PackedConstants::begin_run(cudaStream_t stream, const std::optional<Capture>& capture,
                                std::uint64_t refreshes) {
  if (memory_.size() == 0) return false;
  if (rebound_ && reading_.any_alive()) leave_block_to_graphs(stream, capture);
  const bool refreshed = std::exchange(refreshes_, refreshes) != refreshes;
  if (std::exchange(rebound_, false) || refreshed) current_ = false;

  memory_.use(stream, capture);
  if (capture) (current_ ? reading_ : repacking_).add(*capture);
  return !current_;
}

void PackedConstants::packed(const std::optional<Capture>& capture) {
  // A capture only records the packing, and does not do it.
  current_ = !capture && !repacking_.any_alive();
}

}  // namespace cudnnkit::detail
