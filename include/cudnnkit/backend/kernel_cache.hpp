#pragma once

#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <memory>
#include <string>

namespace cudnnkit::detail {
struct KernelCacheState;
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

class EngineConfig;

/// Lets graphs that differ only in their sizes share compiled kernels. Give it to each
/// `OperationGraphBuilder`; the first graph fixes the pattern and tensor ids. Copies share it.
class CUDNNKIT_API KernelCache {
 public:
  /// Needs cuDNN 9.5.
  KernelCache();
  /// From `json()`. Both need cuDNN 9.10.
  static KernelCache from_json(const std::string& json);

  KernelCache(const KernelCache&) = default;
  KernelCache& operator=(const KernelCache&) = default;

  /// Throws invalid_use if no graph has been built with it.
  std::string json() const;
  /// Whether a plan of this config would be spared its compilation.
  bool holds(const EngineConfig& config) const;
  /// How many kernels it holds, and a number that changes when they do. Both need cuDNN 9.27.
  std::int64_t size() const;
  std::int64_t revision() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::KernelCacheState> state_;
};

}  // namespace cudnnkit::backend
