#include "driver/driver.hpp"

#include <dlfcn.h>

#include <atomic>

#include "core/text.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {
namespace {

template <class Function>
void look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    fail(ErrorKind::broken_installation, "libcuda.so.1 has no ", name, ". Reinstall the driver.");
  }
}

std::atomic<bool> is_open{false};

Driver open_driver() {
  // Never closed: the CUDA runtime holds it for the life of the process too.
  void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    fail(ErrorKind::broken_installation, "cannot load the NVIDIA driver: ", dlerror(),
         ". Run `cudnnkit doctor` for the cause.");
  }
  Driver driver{};
  look_up(library, "cuModuleLoadData", driver.load);
  look_up(library, "cuModuleGetFunction", driver.get_function);
  look_up(library, "cuModuleGetGlobal_v2", driver.get_global);
  look_up(library, "cuFuncSetAttribute", driver.set_attribute);
  look_up(library, "cuLaunchKernelEx", driver.launch);
  look_up(library, "cuModuleUnload", driver.unload);
  look_up(library, "cuCtxGetCurrent", driver.get_context);
  look_up(library, "cuCtxGetId", driver.get_context_id);
  look_up(library, "cuCtxPushCurrent_v2", driver.push_context);
  look_up(library, "cuCtxPopCurrent_v2", driver.pop_context);
  look_up(library, "cuThreadExchangeStreamCaptureMode", driver.exchange_capture_mode);
  is_open = true;
  return driver;
}

}  // namespace

const Driver& driver() {
  static const Driver opened = open_driver();
  return opened;
}

bool has_used_driver() noexcept { return is_open; }

void raise(CUresult status, const char* doing) {
  // The runtime numbers its errors as the driver does.
  const auto error = static_cast<cudaError_t>(status);
  if (status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
      status == CUDA_ERROR_JIT_COMPILER_NOT_FOUND) {
    fail(ErrorKind::broken_installation, doing, ": ", cudaGetErrorName(error),
         ". The driver cannot load what NVRTC compiled. Update the driver, or use an older NVRTC.");
  }
  raise(error, doing);
}

RelaxedCapture::RelaxedCapture() noexcept
    : exchanged_(!exiting() && driver().exchange_capture_mode(&mode_) == CUDA_SUCCESS) {}

RelaxedCapture::~RelaxedCapture() {
  if (exchanged_) static_cast<void>(driver().exchange_capture_mode(&mode_));
}

}  // namespace cudnnkit::detail
