#include <cuda.h>
#include <dlfcn.h>

#include "core/text.hpp"
#include "glue/glue.hpp"
#include "glue/kernel_writer.hpp"
#include "seam/device.hpp"
#include "seam/status.hpp"

namespace cudnnkit::detail {
namespace {

// Looked up at run time, so that the library loads on a machine with no driver.
struct Driver {
  decltype(&cuModuleLoadData) load;
  decltype(&cuModuleGetFunction) get_function;
  decltype(&cuLaunchKernel) launch;
  decltype(&cuModuleUnload) unload;
};

template <class Function>
void look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    fail(ErrorKind::broken_installation, "libcuda.so.1 has no ", name, ". Reinstall the driver.");
  }
}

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
  look_up(library, "cuLaunchKernel", driver.launch);
  look_up(library, "cuModuleUnload", driver.unload);
  return driver;
}

const Driver& driver() {
  static const Driver opened = open_driver();
  return opened;
}

template <class Function, class... Arguments>
void call_driver(const char* name, Function function, Arguments... arguments) {
  const CUresult status = call_through_seam(name, [&] { return function(arguments...); });
  if (status == CUDA_SUCCESS) return;
  // The runtime numbers its errors as the driver does.
  const auto error = static_cast<cudaError_t>(status);
  if (status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
      status == CUDA_ERROR_JIT_COMPILER_NOT_FOUND) {
    fail(ErrorKind::broken_installation, name, ": ", cudaGetErrorName(error),
         ". The driver cannot load what NVRTC compiled. Update the driver, or use an older NVRTC.");
  }
  raise(error, name);
}

}  // namespace

struct LoadedGlue::Module {
  int device = 0;
  CUmodule module = nullptr;
  CUfunction function = nullptr;

  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // No DeviceScope, which may throw: a release goes ahead whatever fails.
  ~Module() {
    if (module == nullptr || exiting()) return;
    int earlier = device;
    CK_RELEASE(cudaGetDevice, &earlier);
    CK_RELEASE(cudaSetDevice, device);
    // Any stream may still hold a launch. If a capture forbids waiting, the code must stay.
    if (cudaDeviceSynchronize() == cudaErrorStreamCaptureUnsupported) {
      static_cast<void>(cudaGetLastError());
    } else {
      static_cast<void>(driver().unload(module));
      report_release("cuModuleUnload");
    }
    if (earlier != device) CK_RELEASE(cudaSetDevice, earlier);
  }
};

LoadedGlue::LoadedGlue(const std::string& machine_code) : module_(std::make_unique<Module>()) {
  require_gpu();
  CK_CHECK(cudaGetDevice, &module_->device);
  // Gives this thread the CUDA context that driver calls need.
  const DeviceScope scope(module_->device);
  CUmodule module = nullptr;
  call_driver("cuModuleLoadData", driver().load, &module, machine_code.c_str());
  module_->module = module;
  call_driver("cuModuleGetFunction", driver().get_function, &module_->function, module,
              glue_entry_name);
  watch_for_exit();
}

LoadedGlue::~LoadedGlue() = default;

void LoadedGlue::launch(const GlueKernel& kernel, void** arguments, cudaStream_t stream) const {
  call_driver("cuLaunchKernel", driver().launch, module_->function, kernel.blocks, 1U, 1U,
              kernel.threads, 1U, 1U, 0U, stream, arguments, nullptr);
}

}  // namespace cudnnkit::detail
