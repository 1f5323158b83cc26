#pragma once

#include <cuda_runtime_api.h>

#include <cudnnkit/device_profile.hpp>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ir/region.hpp"

// The library's own kernels: all the work that is bound by memory.
namespace cudnnkit::detail {

class LoadedKernel;

// Where a kernel reports an index out of range: it stores the tag in the high half of the word, and
// the index in the low half. With no word it reports nothing.
struct IndexReport {
  volatile std::uint64_t* word = nullptr;
  std::uint64_t tag = 0;
};

inline DataType argument_type(const TensorView& number) {
  return number.type == DataType::int64 ? DataType::int64 : f64;
}

// For a region whose head has glue, and whose results have at least one element. Pure.
GlueKernel generate_glue(const Region& region, Sizes sizes = Sizes::fixed);
// One kernel for pointwise regions that do not depend on each other. Each has blocks of its own.
GlueKernel pointwise_kernel(const std::vector<const Region*>& regions, Sizes sizes);

// The card that a kernel runs on, and the one whose code path it takes. They differ when a newer
// card rehearses an older one.
struct GlueTarget {
  GlueTarget(ComputeCapability live) : card(live), planned(live) {}
  // Follows the policy's `route_for`, as far as the live card can.
  GlueTarget(ComputeCapability live, const Policy& policy);

  ComputeCapability card;
  ComputeCapability planned;
};

// Changes whenever the shared CUDA source or the compiler does; part of a stored kernel's key.
std::string glue_identity();
bool can_compile_glue_for(ComputeCapability card);
// Machine code for the card. Needs no GPU. Thread-safe, with a bounded process-wide cache.
std::shared_ptr<const std::string> compile_glue(const std::string& source, GlueTarget target);

// Machine code for the card, by glue source.
using GlueCode = std::map<std::string, std::shared_ptr<const std::string>>;
// The same for several kernels, on as many threads as there are cores.
GlueCode compile_glue(const std::set<std::string>& sources, GlueTarget target);

// A kernel loaded on the device that is current at construction. Threads may share it.
class LoadedGlue {
 public:
  // `machine_code` is that of `kernel` for `target`.
  LoadedGlue(const std::string& machine_code, const GlueKernel& kernel, GlueTarget target);
  LoadedGlue(const LoadedGlue&) = delete;
  LoadedGlue& operator=(const LoadedGlue&) = delete;
  ~LoadedGlue();

  // `arguments[i]` points at the value of `kernel.arguments[i]`. Allocates nothing.
  void launch(const GlueKernel& kernel, void** arguments, cudaStream_t stream) const;

 private:
  std::unique_ptr<LoadedKernel> loaded_;
};

}  // namespace cudnnkit::detail
