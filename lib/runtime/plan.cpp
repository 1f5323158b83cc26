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

void run_plan(const Plan& plan, Context& context, const Binding* bindings, std::size_t count) {
  const auto& executable = executable_of(plan);
  ContextState& state = detail::state_of(context);
  const ContextState::Turn turn(state);
  detail::Lane& lane = state.lane_for(executable);
  lane.bind(bindings, count, Access::graph(plan));
  state.run(lane, executable->program());
}

}  // namespace

Binding::Binding(const Value& value, Kind kind)
    : graph_(Access::graph(value)), node_(Access::node(value)), kind_(kind) {}

Binding::Binding(const Value& value, void* pointer) : Binding(value, Kind::writable) {
  pointer_ = pointer;
}

Binding::Binding(const Value& value, const void* pointer) : Binding(value, Kind::read_only) {
  pointer_ = pointer;
}

Binding::Binding(const Value& scalar, double number) : Binding(scalar, Kind::number) {
  number_ = number;
}

void Plan::run(Context& context, std::initializer_list<Binding> bindings) const {
  run_plan(*this, context, bindings.begin(), bindings.size());
}

void Plan::run(Context& context, const std::vector<Binding>& bindings) const {
  run_plan(*this, context, bindings.data(), bindings.size());
}

void Plan::prepare(Context& context) const {
  ContextState& state = detail::state_of(context);
  const ContextState::Turn turn(state);
  state.lane_for(executable_of(*this));
}

void Plan::refresh_constants() const { executable_of(*this)->refresh_constants(); }

const Report& Plan::report() const { return executable_of(*this)->report(); }

const detail::Route& detail::route_of(const Plan& plan) {
  return executable_of(plan)->program().route;
}

}  // namespace cudnnkit
