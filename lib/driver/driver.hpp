#pragma once

#include <cuda.h>

#include <new>
#include <optional>

#include "driver/seam.hpp"

namespace cudnnkit::detail {

// Looked up at run time, so that the library loads on a machine with no driver.
struct Driver {
  decltype(&cuModuleLoadData) load;
  decltype(&cuModuleGetFunction) get_function;
  decltype(&cuModuleGetGlobal) get_global;
  decltype(&cuFuncSetAttribute) set_attribute;
  decltype(&cuLaunchKernelEx) launch;
  decltype(&cuModuleUnload) unload;
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxGetId) get_context_id;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
};
const Driver& driver();
// True once `driver` has returned, as it has before any handle is made or borrowed.
bool has_used_driver() noexcept;

[[noreturn]] void raise(CUresult status, const char* doing);

template <class Function, class... Arguments>
void call_driver(const char* name, Function function, Arguments... arguments) {
  const CUresult status = call_through_seam(name, [&] { return function(arguments...); });
  if (status != CUDA_SUCCESS) raise(status, name);
}

// The CUDA context of this thread. If it has none yet, that of its device is made current.
CUcontext current_cuda_context();

// Unlike a context's address, this is not used again once it is destroyed or its device is reset.
enum class CudaContextId : unsigned long long {};
CudaContextId current_cuda_context_id();

// While it lives, this thread may allocate, free, load and unload without spoiling a capture, its
// own or that of another thread. Use it only where there is a device.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept;
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

// Makes a CUDA context current on this thread, and puts the earlier one back. cudaSetDevice would
// not do: it creates a context on the earlier device, and replaces one that the host program made.
class DeviceScope {
 public:
  explicit DeviceScope(CUcontext context);
  // For a release, which goes ahead whatever fails, and disturbs no capture.
  DeviceScope(CUcontext context, std::nothrow_t) noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  std::optional<RelaxedCapture> relaxed_;
  bool pushed_ = false;
};

}  // namespace cudnnkit::detail
