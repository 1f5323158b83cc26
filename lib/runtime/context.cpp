#include <cudnnkit/context.hpp>

#include "driver/status.hpp"
#include "runtime/context_state.hpp"

namespace cudnnkit {

Context::Context(cudaStream_t stream) : Context(ContextOptions{}.stream(stream)) {}

Context::Context(const ContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(options)) {}

Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

cudaStream_t Context::stream() const { return detail::state_of(*this).stream(); }

int Context::device() const { return detail::state_of(*this).device(); }

cudnnHandle_t Context::raw() const { return detail::state_of(*this).handle().raw(); }

PlanCache Context::cache() const { return detail::state_of(*this).cache(); }

void Context::synchronize() const {
  detail::ContextState& state = detail::state_of(*this);
  const detail::DeviceScope scope(state.cuda_context());
  const detail::RelaxedCapture relaxed;
  cudaStream_t waited = stream();
  CK_CHECK(cudaStreamSynchronize, waited);
  detail::release_after_graphs();
  const detail::ContextState::Lock lock(state);
  state.index_faults().throw_if_any();
}

bool gpu_present() noexcept {
  int count = 0;
  if (CK_CALL(cudaGetDeviceCount, &count) == cudaSuccess) return count > 0;
  static_cast<void>(cudaGetLastError());
  return false;
}

}  // namespace cudnnkit
