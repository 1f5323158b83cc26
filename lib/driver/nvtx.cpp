#include "driver/nvtx.hpp"

#include <cstdlib>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace cudnnkit::detail {

bool has_nvtx_reader() {
  static const bool is_there = std::getenv("NVTX_INJECTION64_PATH") != nullptr;
  return is_there;
}

NvtxRange::NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
NvtxRange::~NvtxRange() { nvtxRangePop(); }

}  // namespace cudnnkit::detail

#else

namespace cudnnkit::detail {

bool has_nvtx_reader() { return false; }

NvtxRange::NvtxRange(const std::string& /*name*/) {}
NvtxRange::~NvtxRange() = default;

}  // namespace cudnnkit::detail

#endif
