#include <algorithm>
#include <array>
#include <cudnnkit/one_call.hpp>
#include <utility>

#include "core/access.hpp"
#include "core/conv_roles.hpp"
#include "core/footprint.hpp"
#include "core/names.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"
#include "runtime/context_state.hpp"

namespace cudnnkit {
namespace {

using detail::ContextState;

// Common factors are part of the plan, where an engine can apply them. Others are scalars, so that
// changing them needs no new plan.
enum class Blending { none, add, scale, scale_and_add };

Blending blending_of(Blend blend) {
  if (blend.beta == 0) return blend.alpha == 1 ? Blending::none : Blending::scale;
  return blend.alpha == 1 && blend.beta == 1 ? Blending::add : Blending::scale_and_add;
}

struct Call {
  OperationKind kind;
  std::array<const char*, 3> names;  // Two inputs, then the output.
  std::array<const View*, 3> views;
  const Conv* conv;
  Blend blend;

  detail::Named named(std::size_t i) const { return {names[i], views[i]->dims()}; }
};

// A pointer that is not aligned even to its elements is refused when it is bound.
std::size_t alignment_of(const View& view) {
  return std::max(detail::alignment_of(detail::address_of(view.data())), size_of(view.type()));
}

Storage storage_of(const View& view) {
  return Storage(Layout::strided(view.strides())).type(view.type()).alignment(alignment_of(view));
}

// Checked here as well as in the graph, which does not know the output's name.
void check_sizes(const Call& call) {
  if (call.kind == OperationKind::matmul) {
    detail::check_result("matmul", call.named(2),
                         detail::matmul_result(call.named(0), call.named(1)),
                         detail::cat(call.named(0), " and ", call.named(1)));
    return;
  }
  const detail::ConvRoles roles = detail::conv_roles(call.kind);
  detail::resolve_conv(detail::name_of(call.kind), call.named(roles.x), call.named(roles.w),
                       call.named(roles.y), *call.conv);
}

Value product_of(Graph& graph, const Call& call, const Value& first, const Value& second) {
  if (call.kind == OperationKind::matmul) return graph.matmul(first, second);
  if (call.kind == OperationKind::conv) return graph.conv(first, second, *call.conv);
  const Dims& dims = call.views[2]->dims();
  return call.kind == OperationKind::dgrad ? graph.dgrad(first, second, dims, *call.conv)
                                           : graph.wgrad(first, second, dims, *call.conv);
}

// Its slots are the two inputs, then alpha and beta, then the output.
Graph graph_of(const Call& call) {
  check_sizes(call);
  Graph graph(call.views[2]->type());
  const auto input = [&](std::size_t i) {
    return graph.input(call.names[i], call.views[i]->dims(), storage_of(*call.views[i]));
  };
  const Value first = input(0);
  const Value second = input(1);
  const Value alpha = graph.scalar("alpha");
  const Value beta = graph.scalar("beta");
  const Value product = product_of(graph, call, first, second);
  const Blending blending = blending_of(call.blend);
  const auto is_f64 = [&](std::size_t i) { return call.views[i]->type() == f64; };
  if (blending == Blending::scale_and_add && is_f64(2) != (is_f64(0) || is_f64(1))) {
    detail::make_f64(graph, alpha);
    detail::make_f64(graph, beta);
  }
  if (blending == Blending::none || blending == Blending::scale) {
    graph.output(call.names[2], blending == Blending::none ? product : graph.mul(product, alpha),
                 storage_of(*call.views[2]));
  } else if (const Value old = input(2); blending == Blending::add) {
    graph.accumulate(old, product, 1, 1);
  } else {
    const Value scaled = graph.mul(product, alpha);
    graph.update(old, graph.add(scaled, graph.mul(old, beta)));
  }
  return graph;
}

// Looks for a better plan than one that a passing shortage or failure shaped, ever more rarely.
void try_again(Context& context, const Call& call, const Policy& policy,
               ContextState::Shortcuts::Entry& entry) {
  if (detail::is_capturing(context.stream())) return;
  const std::uint64_t calls = ++entry.calls;
  if ((calls & (calls - 1)) != 0) return;
  try {
    const std::optional<Plan> plan = try_compile(context, graph_of(call), policy).plan;
    if (!plan || detail::Access::executable(*plan)->provisional()) return;
    entry.plan = *plan;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
  }
}

Plan plan_for(Context& context, const Call& call, const Policy& policy) {
  ContextState::Shortcuts& shortcuts = detail::state_of(context).shortcuts();
  detail::Key& key = shortcuts.key;
  key.clear();
  key.add(call.kind, blending_of(call.blend), policy);
  if (call.conv != nullptr) key.add(*call.conv);
  for (const View* view : call.views)
    key.add(view->type(), alignment_of(*view), view->dims(), view->strides());
  if (ContextState::Shortcuts::Entry* known = shortcuts.plans.find(key.bytes())) {
    if (detail::Access::executable(known->plan)->provisional())
      try_again(context, call, policy, *known);
    return known->plan;
  }
  std::string bytes = key.bytes();
  Plan plan = compile(context, graph_of(call), policy);
  shortcuts.plans.insert(std::move(bytes), {plan});
  return plan;
}

Plan run(Context& context, const Call& call, const Policy& policy) {
  if (!call.views[2]->writable()) {
    detail::fail(ErrorKind::invalid_binding, detail::name_of(call.kind), ": the output ",
                 call.named(2), " is a view of const memory.");
  }
  ContextState& state = detail::state_of(context);
  const ContextState::Lock lock(state);
  Plan plan = plan_for(context, call, policy);
  const auto& executable = detail::Access::executable(plan);
  detail::BoundPlan& bound = state.bound_plan_for(executable);
  bound.set_pointer(0, call.views[0]->data());
  bound.set_pointer(1, call.views[1]->data());
  bound.set_number(2, call.blend.alpha);
  bound.set_number(3, call.blend.beta);
  bound.set_pointer(4, call.views[2]->data());
  state.run(bound);
  return plan;
}

}  // namespace

Plan matmul(Context& context, const View& a, const View& b, const View& c, const Policy& policy,
            Blend blend) {
  return run(context, {OperationKind::matmul, {"a", "b", "c"}, {&a, &b, &c}, nullptr, blend},
             policy);
}

Plan conv(Context& context, const View& x, const View& w, const View& y, const Conv& conv,
          const Policy& policy, Blend blend) {
  return run(context, {OperationKind::conv, {"x", "w", "y"}, {&x, &w, &y}, &conv, blend}, policy);
}

Plan dgrad(Context& context, const View& dy, const View& w, const View& dx, const Conv& conv,
           const Policy& policy, Blend blend) {
  return run(context, {OperationKind::dgrad, {"dy", "w", "dx"}, {&dy, &w, &dx}, &conv, blend},
             policy);
}

Plan wgrad(Context& context, const View& x, const View& dy, const View& dw, const Conv& conv,
           const Policy& policy, Blend blend) {
  return run(context, {OperationKind::wgrad, {"x", "dy", "dw"}, {&x, &dy, &dw}, &conv, blend},
             policy);
}

}  // namespace cudnnkit
