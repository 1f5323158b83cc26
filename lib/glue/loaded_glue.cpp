#include "driver/device.hpp"
#include "driver/driver.hpp"
#include "driver/status.hpp"
#include "driver/stream.hpp"
#include "glue/glue.hpp"
#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {

struct LoadedGlue::Module {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;

  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  ~Module() {
    if (module == nullptr || exiting()) return;
    const DeviceScope scope(context, std::nothrow);
    // The driver first waits for the launches that are queued.
    static_cast<void>(driver().unload(module));
    report_release("cuModuleUnload");
  }
};

LoadedGlue::LoadedGlue(const std::string& machine_code, const std::vector<std::int64_t>& size_table)
    : module_(std::make_unique<Module>()) {
  require_gpu();
  module_->context = current_cuda_context();
  CUmodule module = nullptr;
  call_driver("cuModuleLoadData", driver().load, &module, machine_code.c_str());
  module_->module = module;
  call_driver("cuModuleGetFunction", driver().get_function, &module_->function, module,
              glue_entry_name);
  watch_for_exit();
  if (size_table.empty()) return;
  CUdeviceptr table = 0;
  call_driver("cuModuleGetGlobal", driver().get_global, &table, nullptr, module, "size_table");
  const Stream stream;  // Any other may be capturing.
  CK_CHECK(cudaMemcpyAsync, reinterpret_cast<void*>(table), size_table.data(),
           size_table.size() * sizeof(std::int64_t), cudaMemcpyHostToDevice, stream.raw());
  CK_CHECK(cudaStreamSynchronize, stream.raw());
}

LoadedGlue::~LoadedGlue() = default;

void LoadedGlue::launch(const GlueKernel& kernel, void** arguments, cudaStream_t stream) const {
  call_driver("cuLaunchKernel", driver().launch, module_->function, kernel.blocks, 1U, 1U,
              kernel.threads, 1U, 1U, 0U, stream, arguments, nullptr);
}

}  // namespace cudnnkit::detail
