#include "driver/loaded_kernel.hpp"

#include "driver/device.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {

LoadedKernel::LoadedKernel(const std::string& image, const char* entry)
    : LoadedKernel() {  // Delegating makes the destructor run if a later call throws.
  require_gpu();
  context_ = current_cuda_context();
  CUmodule module = nullptr;
  call_driver("cuModuleLoadData", driver().load, &module, image.c_str());
  module_ = module;
  call_driver("cuModuleGetFunction", driver().get_function, &function_, module_, entry);
  watch_for_exit();
}

LoadedKernel::~LoadedKernel() {
  if (module_ == nullptr || exiting()) return;
  const DeviceScope scope(context_, std::nothrow);
  // The driver first waits for the launches that are queued.
  static_cast<void>(driver().unload(module_));
  report_release("cuModuleUnload");
}

void* LoadedKernel::global(const char* name) const {
  CUdeviceptr address = 0;
  call_driver("cuModuleGetGlobal", driver().get_global, &address, nullptr, module_, name);
  return reinterpret_cast<void*>(address);
}

void LoadedKernel::share(unsigned bytes) {
  call_driver("cuFuncSetAttribute", driver().set_attribute, function_,
              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
  shared_bytes_ = bytes;
}

void LoadedKernel::launch(unsigned blocks, unsigned threads, void** arguments,
                          cudaStream_t stream) const {
  call_driver("cuLaunchKernel", driver().launch, function_, blocks, 1U, 1U, threads, 1U, 1U,
              shared_bytes_, stream, arguments, nullptr);
}

std::shared_ptr<const LoadedKernel> load_empty_kernel() {
  return std::make_shared<const LoadedKernel>(
      ".version 7.8\n.target sm_60\n.address_size 64\n.visible .entry cudnnkit_fence() { ret; }",
      "cudnnkit_fence");
}

}  // namespace cudnnkit::detail
