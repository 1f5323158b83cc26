#include <cudnnkit/plan.hpp>

#include "backend/tensor_state.hpp"
#include "core/access.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "runtime/context_state.hpp"
#include "runtime/link.hpp"

namespace cudnnkit {
namespace {

using detail::Access;
using detail::ContextState;

const std::shared_ptr<detail::Executable>& executable_of(const Plan& plan) {
  if (!Access::executable(plan)) {
    detail::fail(ErrorKind::invalid_use,
                 "this plan was moved from, or never assigned. Use one that compile returned.");
  }
  return Access::executable(plan);
}

// The context must be locked.
detail::BoundPlan& bind(const Plan& plan, ContextState& state, const Constants& constants,
                        const Binding* bindings, std::size_t count) {
  const detail::LoadedConstants* const loaded = Access::state(constants).get();
  if (loaded != nullptr && loaded->device != state.device()) {
    detail::fail(ErrorKind::invalid_use, "run: the constants were loaded on device ",
                 loaded->device, " but the context is on device ", state.device(),
                 ". Load them once for each device.");
  }
  if (loaded != nullptr) {
    loaded->cuda_context.require_alive("run: this set of constants");
    state.expect_loaded_constants();
  }
  detail::BoundPlan* bound = &state.bound_plan_for(executable_of(plan));
  while (const auto& variant = bound->bind(bindings, count, Access::graph(plan), loaded, state))
    bound = &state.bound_plan_for(variant);
  return *bound;
}

void run_plan(const Plan& plan, Context& context, const Constants& constants,
              const Binding* bindings, std::size_t count) {
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  state.run(bind(plan, state, constants, bindings, count), Access::state(constants));
}

// The plan that runs if the constants are these, or are bound where there are none.
std::shared_ptr<detail::Executable> variant_for(const Plan& plan, ContextState& state,
                                                const Constants& constants) {
  const auto& executable = executable_of(plan);
  const auto variant = executable->without_folds(
      state,
      detail::unchecked_folds(executable->derivations(), Access::state(constants).get(), {}));
  return variant ? variant : executable;
}

}  // namespace

Binding::Binding(const Value& value, Kind kind)
    : graph_(Access::graph(value)), id_(Access::id(value)), kind_(kind) {}

Binding::Binding(const Value& value, void* pointer) : Binding(value, Kind::writable) {
  pointer_ = pointer;
}

Binding::Binding(const Value& value, const void* pointer) : Binding(value, Kind::read_only) {
  pointer_ = pointer;
}

Binding::Binding(const Value& scalar, double number) : Binding(scalar, Kind::number) {
  number_ = number;
}

Binding::Binding(std::string name, void* pointer) : Binding(Value(), pointer) {
  name_ = std::move(name);
}

Binding::Binding(std::string name, const void* pointer) : Binding(Value(), pointer) {
  name_ = std::move(name);
}

Binding::Binding(std::string scalar, double number) : Binding(Value(), number) {
  name_ = std::move(scalar);
}

Binding::Binding(const backend::Tensor& tensor, void* pointer)
    : graph_(0),
      id_(0),
      tensor_(detail::identity_of(tensor)),
      kind_(Kind::writable),
      pointer_(pointer) {}
Binding::Binding(const backend::Tensor& tensor, const void* pointer)
    : graph_(0),
      id_(0),
      tensor_(detail::identity_of(tensor)),
      kind_(Kind::read_only),
      pointer_(pointer) {}
Binding::Binding(const backend::Tensor& by_value, double number)
    : graph_(0),
      id_(0),
      tensor_(detail::identity_of(by_value)),
      kind_(Kind::number),
      number_(number) {}

Constants Plan::load(Context& context, const std::vector<Binding>& constants) const {
  const detail::Executable& executable = *executable_of(*this);
  std::unordered_map<std::string, const void*> sources;
  for (const Binding& binding : constants) {
    const detail::Slot& slot =
        executable
            .slots()[detail::slot_for(executable, binding, sources.size() + 1, graph_, "load")];
    const auto refuse_if = [&](bool is_wrong, const char* fault) {
      if (is_wrong) detail::fail(ErrorKind::invalid_binding, "load: ", slot.name, " ", fault);
    };
    refuse_if(slot.use != PlanTensor::Use::constant,
              "is not a constant. Bind it in run, or declare it with Graph::constant.");
    refuse_if(Access::is_number(binding), "is a tensor: bind a pointer to host or device memory.");
    refuse_if(Access::pointer(binding) == nullptr && slot.bytes > 0, "is bound to a null pointer.");
    refuse_if(!sources.emplace(slot.name, Access::pointer(binding)).second, "is bound twice.");
  }
  return load(context, [&](const PlanTensor& constant) { return sources[constant.name]; });
}

Constants Plan::load(Context& context, const ConstantSource& source) const {
  if (!source) detail::fail(ErrorKind::invalid_use, "load: the source is an empty function.");
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  Constants constants;
  Access::state(constants) = detail::load_constants(state, executable_of(*this), source);
  return constants;
}

void Plan::run(Context& context, const Constants& constants,
               std::initializer_list<Binding> bindings) const {
  run_plan(*this, context, constants, bindings.begin(), bindings.size());
}

void Plan::run(Context& context, const Constants& constants,
               const std::vector<Binding>& bindings) const {
  run_plan(*this, context, constants, bindings.data(), bindings.size());
}

void Plan::run(Context& context, std::initializer_list<Binding> bindings) const {
  run(context, Constants(), bindings);
}

void Plan::run(Context& context, const std::vector<Binding>& bindings) const {
  run(context, Constants(), bindings);
}

Report Plan::profile(Context& context, const Constants& constants,
                     const std::vector<Binding>& bindings) const {
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  if (detail::is_capturing(state.stream())) {
    detail::fail(
        ErrorKind::invalid_use,
        "profile: the stream is being captured, so nothing on it can be timed. Use run there.");
  }
  detail::BoundPlan& bound = bind(*this, state, constants, bindings.data(), bindings.size());
  Report timed = bound.executable().report();
  detail::StepTimer timer(timed.steps.size(), state.stream());
  state.run(bound, Access::state(constants), &timer);
  timer.write_to(timed);
  return timed;
}

Report Plan::profile(Context& context, const std::vector<Binding>& bindings) const {
  return profile(context, Constants(), bindings);
}

std::vector<PlanTensor> Plan::tensors() const {
  const std::vector<detail::Slot>& slots = executable_of(*this)->slots();
  return {slots.begin(), slots.end()};
}

void Plan::prepare(Context& context) const {
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  state.bound_plan_for(executable_of(*this));
  if (!state.expects_loaded_constants()) state.bound_plan_for(variant_for(*this, state, {}));
}

const Report& Plan::report() const& { return executable_of(*this)->report(); }

const detail::Route& detail::route_of(const Plan& plan) {
  return executable_of(plan)->program().route;
}

const detail::Route& detail::route_of(const Plan& plan, Context& context,
                                      const Constants& constants) {
  ContextState& state = state_of(context);
  const ContextState::Lock lock(state);
  return variant_for(plan, state, constants)->program().route;
}

}  // namespace cudnnkit
