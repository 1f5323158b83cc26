#include "driver/cuda_context.hpp"

#include "core/text.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {
namespace {

// Null if the thread has none.
CUcontext context_of_thread() {
  CUcontext context = nullptr;
  call_driver("cuCtxGetCurrent", driver().get_context, &context);
  return context;
}

}  // namespace

CudaContext CudaContext::current() {
  unsigned long long id = 0;
  CUcontext raw = context_of_thread();
  // After cudaDeviceReset the context is still current, but lacks an id until it is started again.
  if (raw == nullptr || driver().get_context_id(raw, &id) != CUDA_SUCCESS) {
    const RelaxedCapture relaxed;
    // Any call of the runtime that needs a context starts one.
    std::size_t stack_bytes = 0;
    require(CK_CALL(cudaDeviceGetLimit, &stack_bytes, cudaLimitStackSize),
            "creating a CUDA context");
    raw = context_of_thread();
    call_driver("cuCtxGetId", driver().get_context_id, raw, &id);
  }
  return {raw, Id{id}};
}

bool CudaContext::has_ended() const noexcept {
  if (exiting()) return false;
  unsigned long long id = 0;
  const CUresult status = driver().get_context_id(raw_, &id);
  if (status == CUDA_SUCCESS) return Id{id} != id_;
  return status == CUDA_ERROR_CONTEXT_IS_DESTROYED || status == CUDA_ERROR_INVALID_CONTEXT;
}

void CudaContext::require_alive(std::string_view owner) const {
  if (!has_ended()) return;
  fail(ErrorKind::invalid_use, owner,
       " was made in a CUDA context that cudaDeviceReset or cuCtxDestroy has since ended. Make a "
       "new one.");
}

DeviceScope::DeviceScope(const CudaContext& context) {
  context.require_alive("this context or handle");
  if (context_of_thread() == context.raw()) return;
  call_driver("cuCtxPushCurrent", driver().push_context, context.raw());
  pushed_ = true;
}

DeviceScope::DeviceScope(const CudaContext& context, std::nothrow_t) noexcept
    : relaxed_(std::in_place),
      pushed_(!exiting() && !context.has_ended() &&
              driver().push_context(context.raw()) == CUDA_SUCCESS) {}

DeviceScope::~DeviceScope() {
  CUcontext popped = nullptr;
  if (pushed_) static_cast<void>(driver().pop_context(&popped));
}

}  // namespace cudnnkit::detail
