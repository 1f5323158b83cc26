#include <cudnnkit/backend/execution_plan.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/graph_state.hpp"
#include "check/check_engine.hpp"
#include "core/log.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "engines/engine_search.hpp"
#include "exec/self_check.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::backend {
namespace {

std::string remedy(const detail::GraphFacts& graph, const Policy& policy) {
  if (const std::optional<std::string> requirement = detail::requirement_of(graph))
    return *requirement + " ";
  const bool old_card = detail::before_ampere(graph.card);
  if (graph.operand_type == bf16 && old_card) return "bf16 needs Ampere: use f16 or f32. ";
  if (graph.leader == OperationKind::matmul && graph.operand_type == f32) {
    if (old_card) {
      return "Before Ampere, the matmul engines that compile at run time take f16 only, and only "
             "a live card can offer the cuBLASLt-backed one. ";
    }
    if (policy.precision() != Precision::tf32) {
      return "No matmul engine gives true f32: ask for Precision::tf32, or use f16. ";
    }
  }

  if (graph.leader == OperationKind::matmul && graph.operand_type == f64) {
    return "Only the cuBLASLt-backed engine takes f64, on a live card and with aligned, "
           "unbroadcast operands. ";
  }
  if (graph.operations > 1) {
    return "Fusion engines want channels_last or row-major data, 16-byte rows, and f16 or TF32. ";
  }
  return "Try packed layouts, 16-byte alignment or a looser policy. ";
}

std::string fallback_for(const OperationGraph& graph) {
  const std::shared_ptr<const detail::SubgraphBody> body = detail::body_of(graph);
  if (!body->decomposition)
    return "cudnnkit::compile has no fallback for it either, because " + body->lack + ".";
  return "cudnnkit::compile takes this same graph, and finds a fallback that keeps the policy." +
         (body->departure ? " There " + *body->departure +
                                ", so compile each graph that must agree with this one too."
                          : "");
}

void refuse_what_needs_compile(const Policy& policy) {
  const auto refuse_if = [](bool is_set, const char* setting) {
    if (!is_set) return;
    detail::fail(ErrorKind::invalid_use, "first_plan cannot follow Policy::", setting,
                 ". Leave that out, or give the same graph and policy to cudnnkit::compile.");
  };
  refuse_if(policy.route_for().has_value(), "route_for");
  refuse_if(policy.tuning().has_value(), "tune");
  refuse_if(policy.launching() != Launching::each_step, "launching");
}

// What the self-check saw, if it is asked for, can be made, and fails.
std::optional<std::string> symptom_of(const ExecutionPlan& plan, const Policy& policy) {
  const std::optional<Handle>& handle = plan.config().graph().target().handle();
  if (!handle || !detail::needs_self_check(plan, policy)) return std::nullopt;
  const auto verdict =
      detail::check_engine(plan, {*handle, policy.precision(), detail::extremes_for(plan, policy)});
  if (!verdict || verdict->outcome != detail::Verdict::Outcome::failed) return std::nullopt;
  return verdict->message;
}

}  // namespace

ExecutionPlan first_plan(const OperationGraph& graph, const Policy& policy) {
  refuse_what_needs_compile(policy);
  const detail::GraphFacts facts = detail::facts_of(graph);
  detail::EngineRequest request{policy};
  if (!detail::asks_for_inexact(policy, facts.leader))
    request.deviations = detail::Deviations::refused;
  if (policy.sizes() == Sizes::changing) request.policy.forbid(Feature::runtime_compilation);
  std::optional<detail::EngineSearch> search;
  while (true) {
    if (const auto plan = search.emplace(graph, request).next()) {
      const std::optional<std::string> symptom = symptom_of(*plan, policy);
      if (detail::logs(detail::LogLevel::routes)) {
        detail::log({detail::cat("first_plan of the ", detail::name_of(facts.leader), " graph on ",
                                 graph.target().device_name(), ": ",
                                 detail::state_of(plan->config().descriptor()).label,
                                 symptom ? " failed the self-check: " + *symptom : "")});
      }
      if (!symptom) return *plan;
      request.failures[plan->config().engine().index()] = *symptom;
    } else if (request.reasons == detail::Reasons::brief) {
      // Reading cuDNN's log takes a process-wide lock, so it waits until the reasons are wanted.
      request.reasons = detail::Reasons::from_cudnn_log;
    } else {
      break;
    }
  }
  std::vector<std::string> tensors;
  for (const Tensor& tensor : graph.bound_tensors()) {
    tensors.push_back(detail::cat(tensor.name(), " ", tensor.type(), tensor.dims()));
  }
  detail::fail(ErrorKind::no_route, "no engine for the ", detail::name_of(facts.leader),
               " graph of ", detail::join(tensors), " on ", graph.target().device_name(),
               " with cuDNN ", detail::cudnn_version(), ": ", search->refusals(), ".\n",
               remedy(facts, policy), fallback_for(graph));
}

}  // namespace cudnnkit::backend
