#include "runtime/context_state.hpp"

#include <algorithm>
#include <limits>

#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "runtime/rehearsal.hpp"

namespace cudnnkit::detail {

ContextState& state_of(const Context& context) {
  if (!Access::state(context)) {
    fail(ErrorKind::invalid_use,
         "this context was moved from. Use the context that it was moved to.");
  }
  return *Access::state(context);
}

ContextState::ContextState(const ContextOptions& options)
    : handle_(options.handle_ != nullptr ? backend::Handle::borrow(options.handle_)
                                         : backend::Handle(options.stream_)),
      device_(handle_.device()),
      borrowed_(options.handle_ != nullptr),
      stream_(options.stream_),
      allocator_(options.allocator_),
      cache_(options.cache_ ? *options.cache_ : PlanCache::with_default_store()),
      rehearsed_(rehearsed_card()),
      lent_(options.workspace_) {
  if (borrowed_ || stream_ == cudaStreamPerThread || allocator_) order_.emplace();
  if (!lent_ || lent_->bytes == 0) return;
  const std::string fault = pointer_fault(
      lent_->pointer, {device_, {workspace_alignment, Alignment::Of::workspace}, stream()});
  if (!fault.empty()) fail(ErrorKind::invalid_binding, "context: the workspace ", fault);
}

ContextState::~ContextState() {
  const DeviceScope scope(cuda_context(), std::nothrow);
  give_up(workspace_);
  give_up(staging_);
  bound_plans_.clear();
  release_after_graphs();
}

const backend::Handle& ContextState::planning_handle() {
  if (!borrowed_) return handle_;
  cudaStream_t current = stream();
  if (!planning_handle_ || planning_handle_->stream() != current) planning_handle_.emplace(current);
  return *planning_handle_;
}

Policy ContextState::with_rehearsal(Policy policy) const {
  if (rehearsed_ && !policy.route_for()) policy.route_for(*rehearsed_);
  return policy;
}

std::optional<std::size_t> ContextState::lent_bytes() const {
  return lent_ ? std::optional(lent_->bytes) : std::nullopt;
}

std::size_t ContextState::most_memory() const {
  if (allocator_) return std::numeric_limits<std::size_t>::max();
  const auto size_of = [](const Block& block) { return block ? block->size() : 0; };
  return free_device_bytes() + lent_bytes().value_or(size_of(workspace_)) + size_of(staging_);
}

void ContextState::expect_loaded_constants() {
  if (!std::exchange(expects_loaded_, true)) give_up(staging_);
}

void ContextState::may_outlive(DeviceMemory& memory) {
  if (!order_) order_.emplace();
  may_skip_order_ = false;
  memory.used_until(order_->last_run());
}

void ContextState::give_up(Block& block) noexcept {
  const Block old = std::move(block);
  if (!old || !allocator_ || exiting() || cuda_context().has_ended()) return;
  // A CUDA graph may hold it for longer than the stream lives. And an allocator could not free it
  // on a stream that is capturing.
  cudaStream_t current = stream_;
  if (borrowed_) static_cast<void>(cudnnGetStream(handle_.raw(), &current));
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(current, &status) != cudaSuccess) static_cast<void>(cudaGetLastError());
  if (old.use_count() > 1 || status != cudaStreamCaptureStatusNone)
    old->used_until(order_->last_run());
}

void ContextState::grow(Block& block, std::size_t bytes) {
  if (bytes <= (block ? block->size() : 0)) return;
  // The old block goes only once the new one is had, so that earlier plans can always run.
  Block larger = std::make_shared<DeviceMemory>(MemorySource{allocator_, stream()}, bytes);
  give_up(block);
  block = std::move(larger);
}

void ContextState::drop_abandoned_plans() {
  for (auto bound = bound_plans_.begin(); bound != bound_plans_.end();) {
    bound = bound->second.abandoned() ? bound_plans_.erase(bound) : std::next(bound);
  }
  next_sweep_ = bound_plans_.size() + bound_plans_.size() / 8 + 1;
}

BoundPlan& ContextState::bound_plan_for(const std::shared_ptr<Executable>& executable) {
  // A bound's weak pointer keeps the address from being used again, so a match is the same plan.
  if (const auto found = bound_plans_.find(executable.get()); found != bound_plans_.end())
    return found->second;
  const Program& program = executable->program();
  if (program.cuda_context) program.cuda_context->require_alive("the plan");
  if (program.device != device_) {
    fail(ErrorKind::invalid_use, "the plan was compiled for device ", program.device,
         " but the context is on device ", device_, ". Compile the graph once for each device.");
  }
  const Route& route = program.route;
  if (lent_ && route.workspace_bytes > lent_->bytes) {
    fail(ErrorKind::invalid_binding, "the workspace is too small: the plan needs ",
         bytes_text(route.workspace_bytes), " and the context was lent ", lent_->bytes,
         ". Lend more, or compile the graph on this context.");
  }
  const RelaxedCapture relaxed;
  if (bound_plans_.size() >= next_sweep_) drop_abandoned_plans();
  if (!lent_) grow(workspace_, route.workspace_bytes);
  // With constants that are bound, a route with folds gives way to another.
  if (!expects_loaded_ && executable->derivations().folds.empty())
    grow(staging_, route.cached_bytes);
  const bool records = executable->launching() == Launching::cuda_graph && !program.steps.empty();
  if (records && !recorder_) recorder_ = std::make_shared<const Recorder>();
  return bound_plans_
      .try_emplace(executable.get(), executable, index_faults_, records ? recorder_ : nullptr)
      .first->second;
}

Queue ContextState::begin_work(const Route& route) {
  Queue queue{handle_.raw(), stream(), nullptr, nullptr, std::nullopt};
  queue.capture = capture_of(queue.stream);
  const auto use = [&](const Block& block) {
    if (queue.capture) {
      keep_for_graph(*queue.capture, block);
    } else {
      block->used_on(queue.stream);
    }
    return block->data();
  };
  if (route.workspace_bytes > 0)
    queue.workspace = lent_ ? static_cast<char*>(lent_->pointer) : use(workspace_);
  if (route.cached_bytes > 0 && staging_) queue.staging = use(staging_);
  if (is_ordered(route)) order_->before(queue.stream, queue.capture);
  return queue;
}

void ContextState::run(BoundPlan& bound, const std::shared_ptr<const LoadedConstants>& loaded,
                       StepTimer* timer) {
  index_faults_.throw_if_any();
  const Route& route = bound.executable().program().route;
  if (bound.needs_staging()) grow(staging_, route.cached_bytes);
  with_memory(route, [&](Queue queue) {
    if (queue.capture) {
      keep_for_graph(*queue.capture, bound.owner());
      keep_for_graph(*queue.capture, loaded);
      keep_for_graph(*queue.capture, index_faults_.memory());
      keep_for_graph(*queue.capture, Access::state(handle_));
    }
    queue.timer = timer;
    bound.run(queue);
  });
}

}  // namespace cudnnkit::detail
