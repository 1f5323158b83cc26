#pragma once

#include <cudnnkit/context.hpp>
#include <mutex>
#include <unordered_map>

#include "backend/target_state.hpp"
#include "core/key.hpp"
#include "core/lru.hpp"
#include "driver/device.hpp"
#include "runtime/bound_plan.hpp"

namespace cudnnkit::detail {

// A context's workspace and what it remembers. Hold a Lock while using it.
class ContextState {
 public:
  // Exclusive use of the context, with its device current.
  class Lock {
   public:
    explicit Lock(ContextState& state) : lock_(state.mutex_), scope_(state.cuda_context()) {}

   private:
    std::lock_guard<std::recursive_mutex> lock_;
    DeviceScope scope_;
  };

  // The plans of the one-call functions, under keys that are far cheaper than building a graph.
  struct Shortcuts {
    struct Entry {
      Plan plan;
      Plan replaced;  // Kept, since a CUDA graph may have captured its kernels.
      std::uint64_t calls = 0;
    };
    Key key;
    Lru<Entry> plans{1024, Eviction::random_among_older_half};
  };

  explicit ContextState(const ContextOptions& options);

  int device() const { return device_; }
  CUcontext cuda_context() const { return cuda_context_of(handle_); }
  const backend::Handle& handle() const { return handle_; }
  cudaStream_t stream() const { return borrowed_ ? handle_.stream() : stream_; }
  // Plans can outlive a borrowed handle, in a shared cache, so they are never made with one.
  const backend::Handle& planning_handle();
  const PlanCache& cache() const { return cache_; }
  const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  Shortcuts& shortcuts() { return shortcuts_; }
  // The size of the workspace that was lent, if one was.
  std::optional<std::size_t> lent_bytes() const;

  // Reserves the plan's memory the first time. Throws out_of_memory, or invalid_use for a plan of
  // another device.
  BoundPlan& bound_plan_for(const std::shared_ptr<Executable>& executable);
  void run(BoundPlan& bound, const Program& program, StepTimer* timer = nullptr);

 private:
  void reserve(std::size_t bytes);
  void drop_abandoned_plans();

  std::recursive_mutex mutex_;
  backend::Handle handle_;
  int device_;
  bool borrowed_;
  cudaStream_t stream_;
  std::optional<backend::Handle> planning_handle_;
  std::shared_ptr<const Recorder> recorder_;  // Made for the first plan that needs it.
  std::shared_ptr<Allocator> allocator_;
  PlanCache cache_;
  std::optional<ContextOptions::Memory> lent_;
  RunMemory workspace_;
  Shortcuts shortcuts_;
  std::unordered_map<const Executable*, BoundPlan> bound_plans_;
  std::size_t next_sweep_ = 0;
};

// Throws invalid_use for a context that was moved from.
ContextState& state_of(const Context& context);

}  // namespace cudnnkit::detail
