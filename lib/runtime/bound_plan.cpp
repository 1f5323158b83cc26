#include "runtime/bound_plan.hpp"

#include <algorithm>
#include <cstring>

#include "core/access.hpp"
#include "core/footprint.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"

namespace cudnnkit::detail {
namespace {

using Use = PlanTensor::Use;

template <class... Parts>
[[noreturn]] void refuse(const Slot& slot, const Parts&... parts) {
  fail(ErrorKind::invalid_binding,
       "run: ", slot.use == Use::scalar ? slot.name : cat(Named{slot.name, slot.dims}), " ",
       parts...);
}

std::size_t slot_named(const Executable& executable, const std::string& name) {
  if (const std::optional<std::size_t> at = executable.slot_named(name)) return *at;
  // A list of every name helps only while it is short.
  constexpr std::size_t most_listed = 16;
  std::vector<std::string> names;
  for (const Slot& slot : executable.slots()) names.push_back(slot.name);
  const std::string hint = suggestion(name, names);
  const bool lists_all = names.size() > most_listed && hint.find(join(names)) != std::string::npos;
  fail(ErrorKind::invalid_binding, "run: the plan has no input, scalar or output named ", name,
       ". ", lists_all ? "Plan::tensors lists those that it has." : hint);
}

// `number` counts the bindings from 1.
std::size_t slot_for(const Executable& executable, const Binding& binding, std::size_t number,
                     std::uint64_t graph) {
  if (Access::tensor(binding) != nullptr) {
    if (const std::optional<std::size_t> at = executable.slot_of_tensor(Access::tensor(binding)))
      return *at;
    fail(ErrorKind::invalid_binding, "run: binding ", number,
         " is a Tensor that this plan does not take. Bind those that bound_tensors lists for the "
         "OperationGraph that was compiled; a Graph is bound by its Values.");
  }
  if (Access::name(binding)) return slot_named(executable, *Access::name(binding));
  if (Access::graph(binding) != graph) {
    fail(ErrorKind::invalid_binding, "run: binding ", number,
         Access::graph(binding) == 0
             ? " has a Value that was never assigned. Keep the Value that Graph::input or "
               "Graph::output returns."
             : " is a tensor of another graph. Bind the Values of the graph that was compiled.");
  }
  if (const std::optional<std::size_t> at = executable.slot_of(Access::id(binding))) return *at;
  fail(ErrorKind::invalid_binding, "run: binding ", number,
       " is an intermediate, or was added after compiling. Bind the Value that Graph::output "
       "returns.");
}

}  // namespace

BoundPlan::BoundPlan(const std::shared_ptr<Executable>& executable, MemorySource memory,
                     std::shared_ptr<const Recorder> recorder)
    : owner_(executable),
      executable_(*executable),
      frame_(executable->program().route.buffers),
      constants_(std::move(memory), executable->program().route.cached_bytes),
      given_(executable->slots().size()),
      unchecked_(executable->slots().size(), 1) {
  if (recorder) {
    run_arguments_.resize(executable->slots().size() + 2);
    recorded_.emplace(std::move(recorder), run_arguments_.size());
  }
  for (const LinkedStep& step : executable->program().steps)
    arguments_.push_back(step.new_arguments());
  for (std::size_t i = 0; i < executable->slots().size(); ++i) {
    const Slot& slot = executable->slots()[i];
    // Scalars have no pointer, and an empty tensor may have any.
    if (slot.bytes > 0 && slot.has_known_extent)
      extents_.push_back({i, slot.is_written(), slot.bytes});
  }
}

void BoundPlan::set_pointer(std::size_t slot, const void* pointer) {
  const Slot& declared = executable_.slots()[slot];
  char*& address = frame_.addresses[declared.buffer];
  if (address == pointer) return;
  address = static_cast<char*>(const_cast<void*>(pointer));
  unchecked_[slot] = 1;
  steps_current_ = false;
  if (declared.use == Use::constant) constants_.rebound();
}

void BoundPlan::set_number(std::size_t slot, double number) {
  frame_.numbers[executable_.slots()[slot].buffer] = number;
}

void BoundPlan::bind(const Binding* bindings, std::size_t count, std::uint64_t graph) {
  std::fill(given_.begin(), given_.end(), 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Binding& binding = bindings[i];
    const std::size_t at = slot_for(executable_, binding, i + 1, graph);
    const Slot& slot = executable_.slots()[at];
    if (std::exchange(given_[at], 1) != 0) refuse(slot, "is bound twice.");
    if (Access::is_number(binding) != (slot.use == Use::scalar)) {
      refuse(slot, slot.use == Use::scalar ? "is a scalar: bind a number."
                                           : "is a tensor: bind a device pointer.");
    }
    if (slot.is_written() && !Access::is_writable(binding))
      refuse(slot, "is written, but its pointer is const.");
    if (slot.use == Use::scalar) {
      set_number(at, Access::number(binding));
    } else {
      set_pointer(at, Access::pointer(binding));
    }
  }
  const auto missing = std::find(given_.begin(), given_.end(), 0);
  if (missing != given_.end()) {
    refuse(executable_.slots()[static_cast<std::size_t>(missing - given_.begin())],
           "is missing from the bindings. Every input, scalar and output needs one.");
  }
}

void BoundPlan::check_pointers(const Queue& queue) const {
  for (std::size_t i = 0; i < unchecked_.size(); ++i) {
    const Slot& slot = executable_.slots()[i];
    if (unchecked_[i] == 0 || slot.bytes == 0) continue;
    const std::string fault =
        pointer_fault(frame_.addresses[slot.buffer],
                      {executable_.program().device, {slot.alignment}, queue.stream});
    if (!fault.empty()) refuse(slot, fault);
  }
}

void BoundPlan::check_overlap(const Slot& output, const Slot& other) const {
  const auto footprint = [&](const Slot& slot) {
    return Footprint{frame_.addresses[slot.buffer], slot.type, slot.dims, slot.strides};
  };
  if (!may_overlap(footprint(output), footprint(other))) return;
  if (other.is_written()) {
    refuse(output, "overlaps ", other.name, ", and both are written. Give each memory of its own.");
  }
  if (other.use == Use::constant || !coincide(footprint(output), footprint(other)) ||
      !executable_.program().allows_in_place(output.buffer, other.buffer)) {
    refuse(output, "overlaps the input ", other.name,
           ", which is still needed when it is written. Give it memory of its own, or use "
           "Graph::update.");
  }
}

void BoundPlan::check_overlaps() {
  const std::vector<Slot>& slots = executable_.slots();
  for (Extent& extent : extents_) {
    extent.begin = address_of(frame_.addresses[slots[extent.slot].buffer]);
  }
  for_each_overlap(extents_, [&](const Extent& a, const Extent& b) {
    if (unchecked_[a.slot] == 0 && unchecked_[b.slot] == 0) return;
    check_overlap(slots[(a.written ? a : b).slot], slots[(a.written ? b : a).slot]);
  });
}

void BoundPlan::point_steps(const Queue& queue) {
  const Program& program = executable_.program();
  frame_.workspace = queue.workspace;
  bound_constants_ = constants_.data();
  for (BufferId id = 0; id < program.route.buffers.size(); ++id) {
    const Buffer& buffer = program.route.buffers[id];
    if (buffer.role == Role::cached) frame_.addresses[id] = constants_.data() + buffer.offset;
    if (buffer.role == Role::temporary && queue.workspace != nullptr)
      frame_.addresses[id] = queue.workspace + buffer.offset;
  }
  for (std::size_t i = 0; i < program.steps.size(); ++i)
    program.steps[i].bind(frame_, arguments_[i]);
}

void BoundPlan::check_bindings(const Queue& queue) {
  if (steps_current_) return;
  check_pointers(queue);
  check_overlaps();
  std::fill(unchecked_.begin(), unchecked_.end(), 0);
}

cudaGraphExec_t BoundPlan::recording_for(const Queue& queue) {
  std::uint64_t* argument = run_arguments_.data();
  for (const Slot& slot : executable_.slots()) {
    *argument = address_of(frame_.addresses[slot.buffer]);
    if (slot.use == Use::scalar)
      std::memcpy(argument, &frame_.numbers[slot.buffer], sizeof(double));
    ++argument;
  }
  argument[0] = address_of(queue.workspace);
  argument[1] = address_of(constants_.data());
  return recorded_.value().find(run_arguments_);
}

void BoundPlan::launch_steps(const Queue& queue, Frequency from) {
  if (!steps_current_ || frame_.workspace != queue.workspace ||
      bound_constants_ != constants_.data()) {
    steps_current_ = false;  // It stays so if a step fails to bind.
    point_steps(queue);
    steps_current_ = true;
  }
  const Program& program = executable_.program();
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    if (from != Frequency::once && program.route.steps[i].frequency == Frequency::once) continue;
    if (queue.timer != nullptr) queue.timer->before(i);
    program.steps[i].launch(frame_, arguments_[i], queue.handle, queue.stream);
  }
  if (queue.timer != nullptr) queue.timer->finish();
}

void BoundPlan::run(const Queue& queue) {
  const bool may_replay = recorded_ && !queue.capture && queue.timer == nullptr;
  cudaGraphExec_t recording = may_replay ? recording_for(queue) : nullptr;
  // The bindings of a recording were checked when it was made.
  if (recording == nullptr) check_bindings(queue);
  if (constants_.begin_run(queue.stream, queue.capture, executable_.refreshes())) {
    launch_steps(queue, Frequency::once);
    constants_.packed(queue.capture);
    return;
  }
  if (may_replay && recording == nullptr && recorded_->is_repeat(run_arguments_)) {
    recording = recorded_->record(run_arguments_, [&](cudnnHandle_t handle, cudaStream_t stream) {
      launch_steps({handle, stream, queue.workspace, std::nullopt}, Frequency::every_run);
    });
  }
  if (recording != nullptr) {
    CK_CHECK(cudaGraphLaunch, recording, queue.stream);
  } else {
    launch_steps(queue, Frequency::every_run);
  }
}

}  // namespace cudnnkit::detail
