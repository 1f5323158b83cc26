#pragma once

#include <string>

namespace cudnnkit::detail {

// Whether a profiler that reads NVTX started this process, and the build had NVTX's headers.
bool has_nvtx_reader();

// Names the work that this thread queues while it lives.
class NvtxRange {
 public:
  explicit NvtxRange(const std::string& name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();
};

}  // namespace cudnnkit::detail
