#include "driver/loaded_kernel.hpp"

#include "driver/device.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

LoadedKernel::LoadedKernel(const std::string& image, const char* entry)
    : LoadedKernel() {  // Delegating makes the destructor run if a later call throws.
  require_gpu();
  context_ = CudaContext::current();
  CUmodule module = nullptr;
  call_driver("cuModuleLoadData", driver().load, &module, image.c_str());
  module_ = module;
  call_driver("cuModuleGetFunction", driver().get_function, &function_, module_, entry);
  watch_for_exit();
}

LoadedKernel::~LoadedKernel() {
  if (module_ == nullptr || exiting() || context_->has_ended()) return;
  const DeviceScope scope(*context_, std::nothrow);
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

void LoadedKernel::start_early() {
  int encoded = 0;
  CK_CHECK(cudaDriverGetVersion, &encoded);
  // The CUDA graphs of older drivers cannot hold such a dependency.
  starts_early_ = !(cuda_version(encoded) < Version{12, 3, 0});
}

void LoadedKernel::launch(unsigned blocks, unsigned threads, void** arguments,
                          cudaStream_t stream) const {
  CUlaunchAttribute early{};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = starts_early_ ? 1 : 0;
  const CUlaunchConfig config{blocks,        1,      1,      threads,   1, 1,
                              shared_bytes_, stream, &early, attributes};
  call_driver("cuLaunchKernelEx", driver().launch, &config, function_, arguments, nullptr);
}

std::shared_ptr<const LoadedKernel> load_empty_kernel() {
  return std::make_shared<const LoadedKernel>(
      ".version 7.8\n.target sm_60\n.address_size 64\n.visible .entry cudnnkit_fence() { ret; }",
      "cudnnkit_fence");
}

}  // namespace cudnnkit::detail
