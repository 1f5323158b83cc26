#include "driver/loaded_kernel.hpp"
#include "driver/status.hpp"
#include "driver/stream.hpp"
#include "glue/glue.hpp"
#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {

LoadedGlue::LoadedGlue(const std::string& machine_code, const GlueKernel& kernel, GlueTarget target)
    : loaded_(std::make_unique<LoadedKernel>(machine_code, glue_entry_name)) {
  if (kernel.shared_bytes > 0) loaded_->share(kernel.shared_bytes);
  if (target.planned.major >= 9) loaded_->start_early();  // See `await_earlier_kernels`.
  const std::vector<std::int64_t>& size_table = kernel.size_table;
  if (size_table.empty()) return;
  const Stream stream;  // Any other may be capturing.
  CK_CHECK(cudaMemcpyAsync, loaded_->global("size_table"), size_table.data(),
           size_table.size() * sizeof(std::int64_t), cudaMemcpyHostToDevice, stream.raw());
  CK_CHECK(cudaStreamSynchronize, stream.raw());
}

LoadedGlue::~LoadedGlue() = default;

void LoadedGlue::launch(const GlueKernel& kernel, void** arguments, cudaStream_t stream) const {
  loaded_->launch(kernel.blocks, kernel.threads, arguments, stream);
}

}  // namespace cudnnkit::detail
