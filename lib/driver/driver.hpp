#pragma once

#include <cuda.h>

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

}  // namespace cudnnkit::detail
