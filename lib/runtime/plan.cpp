#include <cudnnkit/plan.hpp>

#include "core/access.hpp"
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

void run_plan(const Plan& plan, Context& context, const Binding* bindings, std::size_t count,
              detail::StepTimer* timer = nullptr) {
  const auto& executable = executable_of(plan);
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  detail::BoundPlan& bound = state.bound_plan_for(executable);
  bound.bind(bindings, count, Access::graph(plan));
  state.run(bound, executable->program(), timer);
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
    : graph_(0), id_(0), tensor_(tensor.raw()), kind_(Kind::writable), pointer_(pointer) {}
Binding::Binding(const backend::Tensor& tensor, const void* pointer)
    : graph_(0), id_(0), tensor_(tensor.raw()), kind_(Kind::read_only), pointer_(pointer) {}
Binding::Binding(const backend::Tensor& by_value, double number)
    : graph_(0), id_(0), tensor_(by_value.raw()), kind_(Kind::number), number_(number) {}

void Plan::run(Context& context, std::initializer_list<Binding> bindings) const {
  run_plan(*this, context, bindings.begin(), bindings.size());
}

void Plan::run(Context& context, const std::vector<Binding>& bindings) const {
  run_plan(*this, context, bindings.data(), bindings.size());
}

Report Plan::profile(Context& context, const std::vector<Binding>& bindings) const {
  Report timed = report();
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  if (detail::is_capturing(state.stream())) {
    detail::fail(
        ErrorKind::invalid_use,
        "profile: the stream is being captured, so nothing on it can be timed. Use run there.");
  }
  detail::StepTimer timer(timed.steps.size(), state.stream());
  run_plan(*this, context, bindings.data(), bindings.size(), &timer);
  timer.write_to(timed);
  return timed;
}

std::vector<PlanTensor> Plan::tensors() const {
  const std::vector<detail::Slot>& slots = executable_of(*this)->slots();
  return {slots.begin(), slots.end()};
}

void Plan::prepare(Context& context) const {
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  state.bound_plan_for(executable_of(*this));
}

void Plan::refresh_constants() const { executable_of(*this)->refresh_constants(); }

const Report& Plan::report() const { return executable_of(*this)->report(); }

const detail::Route& detail::route_of(const Plan& plan) {
  return executable_of(plan)->program().route;
}

}  // namespace cudnnkit
