#pragma once

#include <new>
#include <optional>
#include <string_view>

#include "driver/driver.hpp"

namespace cudnnkit::detail {

// The CUDA context that a kernel, a block of memory, a stream or an event belongs to.
class CudaContext {
 public:
  // Unlike a context's address, this is never used again for another.
  enum class Id : unsigned long long {};

  // That of this thread. If it has none yet, that of its device is made current. CUDA must have
  // been initialised, as `require_gpu` does.
  static CudaContext current();

  CUcontext raw() const { return raw_; }
  Id id() const { return id_; }
  // Whether cudaDeviceReset or cuCtxDestroy has ended it. That freed all that belonged to it, and
  // the same addresses may now belong to others, so nothing of it may be used or released.
  bool has_ended() const noexcept;
  // Throws invalid_use if it has ended. `owner` names what was made in it.
  void require_alive(std::string_view owner) const;

 private:
  CudaContext(CUcontext raw, Id id) : raw_(raw), id_(id) {}

  CUcontext raw_;
  Id id_;
};

// Makes a CUDA context current on this thread, and puts the earlier one back. cudaSetDevice would
// not do: it creates a context on the earlier device, and replaces one that the host program made.
class DeviceScope {
 public:
  // Throws invalid_use if it has ended.
  explicit DeviceScope(const CudaContext& context);
  // For a release, which goes ahead whatever fails, and disturbs no capture.
  DeviceScope(const CudaContext& context, std::nothrow_t) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  std::optional<RelaxedCapture> relaxed_;
  bool pushed_ = false;
};

}  // namespace cudnnkit::detail
