#include "runtime/lane.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/footprint.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "plan/assemble.hpp"
#include "seam/device.hpp"

namespace cudnnkit::detail {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const Slot& slot, const Parts&... parts) {
  fail(ErrorKind::invalid_binding,
       "run: ", slot.role == Role::scalar ? slot.name : cat(Named{slot.name, slot.dims}), " ",
       parts...);
}

}  // namespace

Lane::Lane(const std::shared_ptr<Executable>& executable, MemorySource memory)
    : owner_(executable),
      executable_(*executable),
      frame_(executable->program().route.buffers),
      derived_(std::move(memory), executable->program().route.derived_bytes),
      given_(executable->slots().size()),
      unchecked_(executable->slots().size(), 1) {
  for (const LinkedStep& step : executable->program().steps)
    arguments_.push_back(step.new_arguments());
}

void Lane::set_pointer(std::size_t slot, const void* pointer) {
  const Slot& declared = executable_.slots()[slot];
  char*& address = frame_.addresses[declared.buffer];
  if (address == pointer) return;
  address = static_cast<char*>(const_cast<void*>(pointer));
  unchecked_[slot] = 1;
  steps_current_ = false;
  if (declared.role == Role::constant) derived_current_ = false;
}

void Lane::set_number(std::size_t slot, double number) {
  frame_.numbers[executable_.slots()[slot].buffer] = number;
}

void Lane::bind(const Binding* bindings, std::size_t count, std::uint64_t graph) {
  std::fill(given_.begin(), given_.end(), 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Binding& binding = bindings[i];
    if (Access::graph(binding) != graph) {
      fail(ErrorKind::invalid_binding, "run: binding ", i + 1,
           " is a tensor of another graph. Bind the Values of the graph that was compiled.");
    }
    const std::optional<std::size_t> at = executable_.slot_of(Access::node(binding));
    if (!at) {
      fail(ErrorKind::invalid_binding, "run: binding ", i + 1,
           " is an intermediate, or was added after compiling. Bind the Value that Graph::output "
           "returns.");
    }
    const Slot& slot = executable_.slots()[*at];
    if (std::exchange(given_[*at], 1) != 0) refuse(slot, "is bound twice.");
    if (Access::is_number(binding) != (slot.role == Role::scalar)) {
      refuse(slot, slot.role == Role::scalar ? "is a scalar: bind a number."
                                             : "is a tensor: bind a device pointer.");
    }
    if (slot.written && !Access::is_writable(binding))
      refuse(slot, "is written, but its pointer is const.");
    if (slot.role == Role::scalar) {
      set_number(*at, Access::number(binding));
    } else {
      set_pointer(*at, Access::pointer(binding));
    }
  }
  const auto missing = std::find(given_.begin(), given_.end(), 0);
  if (missing != given_.end()) {
    refuse(executable_.slots()[static_cast<std::size_t>(missing - given_.begin())],
           "is missing from the bindings. Every input, scalar and output needs one.");
  }
}

void Lane::check_pointers(const Queue& queue) {
  for (std::size_t i = 0; i < unchecked_.size(); ++i) {
    const Slot& slot = executable_.slots()[i];
    // Scalars have no pointer, and an empty tensor may have any.
    if (unchecked_[i] != 0 && executable_.program().route.buffers[slot.buffer].bytes > 0) {
      const std::string fault =
          pointer_fault(frame_.addresses[slot.buffer],
                        {executable_.program().device, slot.placement.alignment, queue.stream});
      if (!fault.empty()) refuse(slot, fault);
    }
    unchecked_[i] = 0;
  }
}

void Lane::check_overlaps() const {
  const auto footprint = [&](const Slot& slot) {
    return Footprint{frame_.addresses[slot.buffer], slot.placement.type, slot.dims,
                     slot.placement.strides};
  };
  for (const Slot& output : executable_.slots()) {
    if (!output.written) continue;
    for (const Slot& other : executable_.slots()) {
      if (&other == &output || other.role == Role::scalar ||
          !may_overlap(footprint(output), footprint(other)))
        continue;
      if (other.written)
        refuse(output, "overlaps ", other.name,
               ", and both are written. Give each memory of its own.");
      if (other.role == Role::constant || !coincide(footprint(output), footprint(other)) ||
          !executable_.program().allows_in_place(output.buffer, other.buffer)) {
        refuse(output, "overlaps the input ", other.name,
               ", which is still needed when it is written. Give it memory of its own, or use "
               "Graph::update.");
      }
    }
  }
}

void Lane::point_steps(const Queue& queue) {
  const Program& program = executable_.program();
  frame_.workspace = queue.workspace;
  for (BufferId id = 0; id < program.route.buffers.size(); ++id) {
    const Buffer& buffer = program.route.buffers[id];
    if (buffer.role == Role::derived) frame_.addresses[id] = derived_.data() + buffer.offset;
    if (buffer.role == Role::temporary && queue.workspace != nullptr)
      frame_.addresses[id] = queue.workspace + buffer.offset;
  }
  for (std::size_t i = 0; i < program.steps.size(); ++i)
    program.steps[i].bind(frame_, arguments_[i]);
}

void Lane::run(const Queue& queue) {
  if (frame_.workspace != queue.workspace) steps_current_ = false;
  if (!steps_current_) {
    check_pointers(queue);
    check_overlaps();
    point_steps(queue);
    steps_current_ = true;
  }
  const Program& program = executable_.program();
  // Packing that is only captured has not happened.
  const bool packs_now = !derived_current_ && derived_.size() > 0 && !is_capturing(queue.stream);
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    if (derived_current_ && runs_once(program.route.steps[i])) continue;
    program.steps[i].launch(frame_, arguments_[i], queue.handle, queue.stream);
  }
  derived_current_ = derived_current_ || packs_now;
}

}  // namespace cudnnkit::detail
