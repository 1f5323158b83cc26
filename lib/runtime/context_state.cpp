#include "runtime/context_state.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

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
      cache_(options.cache_ ? *options.cache_ : PlanCache()),
      lent_(options.workspace_) {
  if (!lent_ || lent_->bytes == 0) return;
  const std::string fault = pointer_fault(
      lent_->pointer, {device_, {workspace_alignment, Alignment::Of::workspace}, stream()});
  if (!fault.empty()) fail(ErrorKind::invalid_binding, "context: the workspace ", fault);
}

const backend::Handle& ContextState::planning_handle() {
  if (!borrowed_) return handle_;
  cudaStream_t current = stream();
  if (!planning_handle_ || planning_handle_->stream() != current) planning_handle_.emplace(current);
  return *planning_handle_;
}

std::optional<std::size_t> ContextState::lent_bytes() const {
  return lent_ ? std::optional(lent_->bytes) : std::nullopt;
}

void ContextState::reserve(std::size_t bytes) {
  if (lent_ && bytes > lent_->bytes) {
    fail(ErrorKind::invalid_binding, "the workspace is too small: the plan needs ",
         bytes_text(bytes), " and the context was lent ", lent_->bytes,
         ". Lend more, or compile the graph on this context.");
  }
  if (workspace_.has_old_blocks() && !is_capturing(stream())) workspace_.free_old_blocks(stream());
  if (lent_ || bytes <= workspace_.size()) return;
  // The old block goes only once the new one is had, so that earlier plans can always run.
  workspace_.replace(DeviceMemory({allocator_, stream()}, bytes));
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
  if (program.device != device_) {
    fail(ErrorKind::invalid_use, "the plan was compiled for device ", program.device,
         " but the context is on device ", device_, ". Compile the graph once for each device.");
  }
  if (bound_plans_.size() >= next_sweep_ || program.route.cached_bytes > 0) drop_abandoned_plans();
  reserve(program.route.workspace_bytes);
  const bool records = executable->launching() == Launching::cuda_graph && !program.steps.empty();
  if (records && !recorder_) {
    const RelaxedCapture relaxed;
    recorder_ = std::make_shared<const Recorder>();
  }
  return bound_plans_
      .try_emplace(executable.get(), executable, MemorySource{allocator_, stream()},
                   records ? recorder_ : nullptr)
      .first->second;
}

void ContextState::run(BoundPlan& bound, const Program& program, StepTimer* timer) {
  Queue queue{handle_.raw(), stream(), nullptr, std::nullopt, timer};
  const bool uses_own_workspace = program.route.workspace_bytes > 0 && !lent_;
  if (uses_own_workspace || program.route.cached_bytes > 0 || bound.records())
    queue.capture = capture_of(queue.stream);
  if (uses_own_workspace) {
    workspace_.use(queue.stream, queue.capture);
    queue.workspace = workspace_.data();
  } else if (program.route.workspace_bytes > 0) {
    queue.workspace = static_cast<char*>(lent_->pointer);
  }
  bound.run(queue);
}

}  // namespace cudnnkit::detail
