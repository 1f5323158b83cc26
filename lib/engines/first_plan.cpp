#include <cudnnkit/backend/execution_plan.hpp>

#include "backend/graph_state.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "engines/engine_search.hpp"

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

}  // namespace

ExecutionPlan first_plan(const OperationGraph& graph, const Policy& policy) {
  detail::EngineRequest request{policy};
  if (const auto plan = detail::EngineSearch(graph, request).next()) return *plan;

  // Reading cuDNN's log takes a process-wide lock, so it waits until the reasons are wanted.
  request.reasons = detail::Reasons::from_cudnn_log;
  detail::EngineSearch search(graph, request);
  if (const auto plan = search.next()) return *plan;
  const detail::GraphFacts facts = detail::facts_of(graph);
  std::vector<std::string> tensors;
  for (const Tensor& tensor : graph.bound_tensors()) {
    tensors.push_back(detail::cat(tensor.name(), " ", tensor.type(), tensor.dims()));
  }
  detail::fail(
      ErrorKind::no_route, "no engine for the ", detail::name_of(facts.leader), " graph of ",
      detail::join(tensors), " on ", graph.target().device_name(), " with cuDNN ",
      detail::cudnn_version(), ": ", search.refusals(), ".\n", remedy(facts, policy),
      detail::has_fallback(graph.operations())
          ? "cudnnkit::compile takes this same graph, and finds a fallback that keeps the policy."
          : "cudnnkit::compile has no fallback for it either, since only cuDNN computes a part of "
            "it.");
}

}  // namespace cudnnkit::backend
