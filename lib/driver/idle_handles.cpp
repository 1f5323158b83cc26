#include "driver/idle_handles.hpp"

#include <map>
#include <mutex>

namespace cudnnkit::detail {
namespace {

struct IdleHandles {
  std::mutex mutex;
  std::multimap<CudaContext::Id, cudnnHandle_t> by_context;
};

// Never destroyed, so that static objects of the host program may use the library as they go.
IdleHandles& idle_handles() {
  static IdleHandles& handles = *new IdleHandles;
  return handles;
}

}  // namespace

cudnnHandle_t take_idle_handle(CudaContext::Id context) {
  IdleHandles& idle = idle_handles();
  const std::lock_guard lock(idle.mutex);
  const auto found = idle.by_context.extract(context);
  return found ? found.mapped() : nullptr;
}

void leave_idle_handle(CudaContext::Id context, cudnnHandle_t handle) noexcept {
  IdleHandles& idle = idle_handles();
  const std::lock_guard lock(idle.mutex);
  idle.by_context.emplace(context, handle);
}

}  // namespace cudnnkit::detail
