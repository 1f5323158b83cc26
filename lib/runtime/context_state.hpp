#pragma once

#include <cudnnkit/context.hpp>
#include <mutex>
#include <unordered_map>

#include "backend/target_state.hpp"
#include "core/key.hpp"
#include "core/lru.hpp"
#include "driver/device.hpp"
#include "runtime/bound_plan.hpp"
#include "runtime/run_order.hpp"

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
      std::uint64_t calls = 0;
    };
    Key key;
    Lru<Entry> plans{1024, Eviction::random_among_older_half};
  };

  explicit ContextState(const ContextOptions& options);
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  int device() const { return device_; }
  const CudaContext& cuda_context() const { return cuda_context_of(handle_); }
  const backend::Handle& handle() const { return handle_; }
  cudaStream_t stream() const { return borrowed_ ? handle_.stream() : stream_; }
  // Plans can outlive a borrowed handle, in a shared cache, so they are never made with one.
  const backend::Handle& planning_handle();
  const PlanCache& cache() const { return cache_; }
  // Routes for the card that CUDNNKIT_ROUTE_FOR names, unless the policy names one itself.
  Policy with_rehearsal(Policy policy) const;
  const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  Shortcuts& shortcuts() { return shortcuts_; }
  // The size of the workspace that was lent, if one was.
  std::optional<std::size_t> lent_bytes() const;

  // No plan that needs more than this can get its memory now.
  std::size_t most_memory() const;
  IndexFaults& index_faults() { return index_faults_; }
  KnownForms& known_forms() { return known_forms_; }

  // From now on no memory is held in advance for constants that are bound in a run.
  void expect_loaded_constants();
  bool expects_loaded_constants() const { return expects_loaded_; }
  // Makes it safe to free the block after this context or its stream is gone.
  void may_outlive(DeviceMemory& memory);

  // Reserves the plan's memory the first time. Throws out_of_memory, or invalid_use for a plan of
  // another device.
  BoundPlan& bound_plan_for(const std::shared_ptr<Executable>& executable);
  void run(BoundPlan& bound, const std::shared_ptr<const LoadedConstants>& loaded = nullptr,
           StepTimer* timer = nullptr);

  // Calls `work` with a queue that has the route's memory, in order with the other work that does.
  template <class Work>
  void with_memory(const Route& route, const Work& work) {
    const Queue queue = begin_work(route);
    try {
      work(queue);
    } catch (const Error&) {
      // Some steps may have been queued. The error to report is the first.
      if (order_ && !queue.capture)
        static_cast<void>(cudaEventRecord(order_->last_run()->raw(), queue.stream));
      throw;
    }
    if (is_ordered(route)) order_->after(queue.stream, queue.capture);
  }

 private:
  using Block = std::shared_ptr<DeviceMemory>;

  Queue begin_work(const Route& route);
  bool is_ordered(const Route& route) const {
    return order_ && (!may_skip_order_ || route.workspace_bytes + route.cached_bytes > 0);
  }
  void grow(Block& block, std::size_t bytes);
  void give_up(Block& block) noexcept;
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
  std::optional<DeviceProfile> rehearsed_;
  std::optional<ContextOptions::Memory> lent_;
  // Only a context whose stream can change, or that uses a caller's allocator, has one.
  std::optional<RunOrder> order_;
  bool may_skip_order_ =
      true;  // No block needs to know of a run that uses none of the context's memory.
  Block workspace_;
  Block staging_;
  bool expects_loaded_ = false;
  IndexFaults index_faults_;
  KnownForms known_forms_;
  Shortcuts shortcuts_;
  std::unordered_map<const Executable*, BoundPlan> bound_plans_;
  std::size_t next_sweep_ = 0;
};

// Throws invalid_use for a context that was moved from.
ContextState& state_of(const Context& context);

}  // namespace cudnnkit::detail
