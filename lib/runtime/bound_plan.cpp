#include "runtime/bound_plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/access.hpp"
#include "core/footprint.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/nvtx.hpp"
#include "plan/report.hpp"
#include "runtime/context_state.hpp"
#include "runtime/non_finite.hpp"

namespace cudnnkit::detail {
namespace {

using Use = PlanTensor::Use;

template <class... Parts>
[[noreturn]] void refuse(const Slot& slot, const Parts&... parts) {
  fail(ErrorKind::invalid_binding,
       "run: ", slot.use == Use::scalar ? slot.name : cat(Named{slot.name, slot.dims}), " ",
       parts...);
}

std::string whole_text(Exact number) {
  if (number != std::trunc(number) || number < -0x1p63L || number >= 0x1p64L)
    return exact_text(static_cast<double>(number));
  return number < 0 ? std::to_string(static_cast<std::int64_t>(number))
                    : std::to_string(static_cast<std::uint64_t>(number));
}

std::size_t slot_named(const Executable& executable, const std::string& name, const char* call) {
  if (const std::optional<std::size_t> at = executable.slot_named(name)) return *at;
  // A list of every name helps only while it is short.
  constexpr std::size_t most_listed = 16;
  std::vector<std::string> names;
  for (const Slot& slot : executable.slots()) names.push_back(slot.name);
  const std::string hint = suggestion(name, names);
  const bool lists_all = names.size() > most_listed && hint.find(join(names)) != std::string::npos;
  fail(ErrorKind::invalid_binding, call, ": the plan has no input, scalar or output named ", name,
       ". ", lists_all ? "Plan::tensors lists those that it has." : hint);
}

}  // namespace

std::size_t slot_for(const Executable& executable, const Binding& binding, std::size_t number,
                     std::uint64_t graph, const char* call) {
  if (Access::tensor(binding) != nullptr) {
    if (const std::optional<std::size_t> at = executable.slot_of_tensor(Access::tensor(binding)))
      return *at;
    fail(ErrorKind::invalid_binding, call, ": binding ", number,
         " is a Tensor that this plan does not take. Bind those that bound_tensors lists for the "
         "OperationGraph that was compiled; a Graph is bound by its Values.");
  }
  if (Access::name(binding)) return slot_named(executable, *Access::name(binding), call);
  if (Access::graph(binding) != graph) {
    fail(ErrorKind::invalid_binding, call, ": binding ", number,
         Access::graph(binding) == 0
             ? " has a Value that was never assigned. Keep the Value that Graph::input or "
               "Graph::output returns."
             : " is a tensor of another graph. Bind the Values of the graph that was compiled.");
  }
  if (const std::optional<std::size_t> at = executable.slot_of(Access::id(binding))) return *at;
  fail(ErrorKind::invalid_binding, call, ": binding ", number,
       " is an intermediate, or was added after compiling. Bind the Value that Graph::output "
       "returns.");
}

BoundPlan::BoundPlan(const std::shared_ptr<Executable>& executable, IndexFaults& faults,
                     std::shared_ptr<const Recorder> recorder)
    : owner_(executable),
      executable_(*executable),
      frame_(executable->program().route.buffers),
      arguments_(faults.arguments_for(executable->program())),
      given_(executable->slots().size(), 1),
      unchecked_(given_),
      chosen_with_(given_),
      launches_(arguments_.size(), 1),
      is_form_(frame_.addresses.size()),
      derived_(is_form_),
      needed_(is_form_) {
  if (recorder) {
    run_arguments_.resize(2 * executable->slots().size() + 3);
    recorded_.emplace(std::move(recorder), run_arguments_.size());
  }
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
}

void BoundPlan::set_number(std::size_t slot, Exact number) {
  const Slot& declared = executable_.slots()[slot];
  for (const ScalarRule& rule : declared.rules) {
    if (rule.admits(number)) continue;
    refuse(declared, rule.purpose, ", so it must be a whole number from ", whole_text(rule.lowest),
           " to ", whole_text(rule.highest), ", and not ", whole_text(number), ". ", rule.advice);
  }
  const bool wraps = !declared.rules.empty() && number >= 0x1p63L;
  frame_.numbers[declared.buffer] = wraps ? number - 0x1p64L : number;
}

const std::shared_ptr<Executable>& BoundPlan::bind(const Binding* bindings, std::size_t count,
                                                   std::uint64_t graph,
                                                   const LoadedConstants* loaded,
                                                   ContextState& state) {
  std::fill(given_.begin(), given_.end(), 0);
  for (std::size_t i = 0; i < count; ++i) {
    const Binding& binding = bindings[i];
    const std::size_t at = slot_for(executable_, binding, i + 1, graph, "run");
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
      // This overwrites the address of a form, even if the call then fails.
      if (chosen_with_[at] == 0) chosen_for_.reset();
      set_pointer(at, Access::pointer(binding));
    }
  }
  if (chosen_for_ == (loaded != nullptr ? loaded->id : 0) && given_ == chosen_with_)
    return variant_;
  for (std::size_t at = 0; at < given_.size(); ++at) {
    const Slot& slot = executable_.slots()[at];
    if (given_[at] != 0 || (slot.use == Use::constant && loaded != nullptr)) continue;
    refuse(slot, "is missing from the bindings. ",
           slot.use == Use::constant ? "Bind it, or pass the Constants that Plan::load returns."
                                     : "Every input, scalar and output needs one.");
  }
  choose_forms(loaded, state);
  return variant_;
}

void BoundPlan::choose_forms(const LoadedConstants* loaded, ContextState& state) {
  const Derivations& derivations = executable_.derivations();
  const Route& route = executable_.program().route;
  const auto form = [&](BufferId id) {
    return loaded != nullptr ? loaded->find(derivations.keys[id]) : nullptr;
  };
  chosen_for_.reset();
  steps_current_ = false;
  std::fill(derived_.begin(), derived_.end(), 0);
  for (std::size_t at = 0; at < given_.size(); ++at) {
    const Slot& slot = executable_.slots()[at];
    if (slot.use == Use::constant) derived_[slot.buffer] = unchecked_[at] = given_[at];
  }
  derivations.spread(derived_);
  variant_ = executable_.without_folds(state, unchecked_folds(derivations, loaded, derived_));

  needed_ = derivations.read_by_runs;
  for (bool changed = !variant_; std::exchange(changed, false);) {
    for (auto stage = derivations.stages.rbegin(); stage != derivations.stages.rend(); ++stage) {
      const auto is_wanted = [&](BufferId id) {
        return needed_[id] != 0 && (derived_[id] != 0 || form(id) == nullptr);
      };
      const bool launches = std::any_of(stage->writes.begin(), stage->writes.end(), is_wanted);
      launches_[stage->step] = launches ? 1 : 0;
      if (!launches) continue;
      for (const BufferId id : stage->writes)
        changed = std::exchange(derived_[id], 1) == 0 || changed;
      for (const BufferId id : stage->reads)
        changed = std::exchange(needed_[id], 1) == 0 || changed;
    }
  }
  needs_staging_ = false;
  for (BufferId id = 0; id < route.buffers.size() && !variant_; ++id) {
    const Buffer& buffer = route.buffers[id];
    is_form_[id] = needed_[id] != 0 && derived_[id] == 0 && buffer.bytes > 0 ? 1 : 0;
    needs_staging_ = needs_staging_ || (buffer.role == Role::cached && derived_[id] != 0);
    if (derived_[id] == 0 && (buffer.role == Role::constant || is_form_[id] != 0))
      frame_.addresses[id] = form(id);
    if (is_form_[id] == 0 || form(id) != nullptr) continue;
    refuse(executable_.slots()[executable_.slot_of(buffer.binding).value()],
           loaded->sources.count(derivations.keys[id]) > 0
               ? "was loaded in another form than this run reads. Bind it too, or load it for this "
                 "plan: "
                 "loads on one context share the forms that they have in common."
               : "is neither bound nor among the loaded constants. Bind it, or give it to "
                 "Plan::load.");
  }
  if (loaded != nullptr && loaded->is_lent) {
    for (const auto& [key, memory] : loaded->forms) state.may_outlive(*memory);
  }
  chosen_with_ = given_;
  chosen_for_ = loaded != nullptr ? loaded->id : 0;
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
  bound_staging_ = queue.staging;
  for (BufferId id = 0; id < program.route.buffers.size(); ++id) {
    const Buffer& buffer = program.route.buffers[id];
    if (is_form_[id] != 0) continue;
    if (buffer.role == Role::cached && queue.staging != nullptr)
      frame_.addresses[id] = queue.staging + buffer.offset;
    if (buffer.role == Role::temporary && queue.workspace != nullptr)
      frame_.addresses[id] = queue.workspace + buffer.offset;
  }
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    if (launches_[i] != 0) program.steps[i].bind(frame_, arguments_[i]);
  }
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
    argument[0] = address_of(frame_.addresses[slot.buffer]);
    if (slot.use == Use::scalar) {
      store_number(f64, frame_.numbers[slot.buffer], &argument[0]);
      store_number(DataType::int64, frame_.numbers[slot.buffer], &argument[1]);
    }
    argument += 2;
  }
  argument[0] = address_of(queue.workspace);
  argument[1] = address_of(queue.staging);
  argument[2] = chosen_for_.value_or(0);
  return recorded_.value().find(run_arguments_);
}

void BoundPlan::launch_steps(const Queue& queue) {
  if (!steps_current_ || frame_.workspace != queue.workspace || bound_staging_ != queue.staging) {
    steps_current_ = false;  // It stays so if a step fails to bind.
    point_steps(queue);
    steps_current_ = true;
  }
  const Program& program = executable_.program();
  std::optional<NonFiniteFinder> finder;
  if (executable_.non_finite() == NonFinite::located && !queue.capture && queue.timer == nullptr)
    finder.emplace(program.route, frame_, queue.stream);
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    if (launches_[i] == 0 || program.route.steps[i].launch != StepLaunch::own) continue;
    if (queue.timer != nullptr) queue.timer->before(i);
    std::optional<NvtxRange> range;
    if (has_nvtx_reader()) range.emplace(subject_of(program.route.report.steps[i]));
    if (finder) finder->before(i);
    program.steps[i].launch(frame_, arguments_[i], queue.handle, queue.stream);
    if (finder) finder->after(i);
  }
  if (queue.timer != nullptr) queue.timer->finish();
}

void BoundPlan::run(const Queue& queue) {
  const bool may_replay = recorded_ && !queue.capture && queue.timer == nullptr;
  cudaGraphExec_t recording = may_replay ? recording_for(queue) : nullptr;
  // The bindings of a recording were checked when it was made.
  if (recording == nullptr) check_bindings(queue);

  if (may_replay && recording == nullptr && recorded_->is_repeat(run_arguments_)) {
    recording = recorded_->record(run_arguments_, [&](cudnnHandle_t handle, cudaStream_t stream) {
      launch_steps({handle, stream, queue.workspace, queue.staging, std::nullopt});
    });
  }
  if (recording != nullptr) {
    CK_CHECK(cudaGraphLaunch, recording, queue.stream);
  } else {
    launch_steps(queue);
  }
}

}  // namespace cudnnkit::detail
