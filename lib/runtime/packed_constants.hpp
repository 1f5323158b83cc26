#pragma once

#include <cstdint>

#include "runtime/run_memory.hpp"

namespace cudnnkit::detail {

// The copies that one plan makes of its constants on one context, and whether they are up to date.
class PackedConstants {
 public:
  PackedConstants(MemorySource source, std::size_t bytes);

  char* data() const { return memory_.data(); }

  // A constant was bound to another pointer.
  void rebound() { rebound_ = true; }

  // Call this before each run, with the number of times that the plan's constants were refreshed.
  // Returns whether the run must pack. `data` may have changed.
  bool begin_run(cudaStream_t stream, const std::optional<Capture>& capture,
                 std::uint64_t refreshes);
  // Call this once a run that packs has been queued.
  void packed(const std::optional<Capture>& capture);

 private:
  void leave_block_to_graphs(cudaStream_t stream, const std::optional<Capture>& capture);

  std::shared_ptr<Allocator> allocator_;
  RunMemory memory_;
  GraphWatch reading_;    // Captured with no packing, so they need the contents to stay.
  GraphWatch repacking_;  // They overwrite the contents at each launch, unknown to us.
  std::uint64_t refreshes_ = 0;
  bool rebound_ = false;
  bool current_ = false;
};

}  // namespace cudnnkit::detail
