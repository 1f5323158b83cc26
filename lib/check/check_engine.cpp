#include "check/check_engine.hpp"

#include <algorithm>
#include <cudnnkit/backend/variant_pack.hpp>

#include "backend/target_state.hpp"
#include "check/hard_inputs.hpp"
#include "check/judge.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/stream.hpp"
#include "engines/engine_search.hpp"
#include "ops/attention.hpp"
#include "ops/pool.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {
namespace {

// Why random inputs cannot show whether an engine is right; empty if they can.
Refusal obstacle_to_checking(const GraphData& graph, const GraphFacts& facts) {
  if (!graph.held.at(0).has_decomposition) return "the CPU has no reference for it";
  if (const auto& departure = graph.held[0].whole.get<Subgraph>().body->departure)
    return cat("the CPU's reference is the fallback, and ", *departure);
  if (facts.leader == OperationKind::pool_backward && facts.stored_types.count(DataType::int8) > 0)
    return "its indices must lie in their windows, which random ones do not";
  if (facts.sums_narrowly) return "no accuracy is promised for sums in less than f32";
  for (const GraphValue& value : graph.values) {
    const bool may_count = value.view.type == DataType::int32 || value.view.type == DataType::int64;
    if (value.kind == ValueKind::input && may_count && value.sample.empty())
      return "its integer inputs may be lengths or indices, for which random numbers are not safe";
  }
  for (const Node& node : graph.ir.nodes) {
    const auto* const pool = node.as<Pooling>();
    if (pool != nullptr && !pool->is_forward() && pool->geometry.mode() == PoolMode::max)
      return "its y must be the pooling of its x, which random inputs are not";
  }
  return std::nullopt;
}

backend::VariantPack pack_for(const backend::ExecutionPlan& plan, const GraphData& graph,
                              TestTensors& tensors, const EngineCheck& check,
                              const GuardedMemory& workspace) {
  backend::VariantPackBuilder pack(plan);
  const std::vector<backend::Tensor> bound = plan.config().graph().bound_tensors();
  for (const auto& [tensor, id] : graph.tensors) {
    if (tensor.residence() != backend::Residence::by_value) {
      pack.bind(tensor, tensors.pointers()[id]);
      continue;
    }
    const std::optional<double> known =
        check.numbers.empty() ? std::nullopt : check.numbers.at(position_of(tensor, bound).value());
    tensors.assign(id, rounded(tensor.type(), known.value_or(tensors.scalars()[id])));
    pack.value(tensor, tensors.scalars()[id]);
  }
  return pack.workspace(workspace.data(), workspace.size()).build();
}

// Why cuDNN would not launch it; empty if it ran.
Refusal run_once(const backend::Handle& handle, const backend::VariantPack& pack,
                 OperationKind kind) {
  try {
    backend::execute(handle, pack);
    CK_CHECK(cudaStreamSynchronize, handle.stream());
    return std::nullopt;
  } catch (const Error& error) {
    // A fault of the device outlasts the launch, and the stream then reports it.
    if (CK_CALL(cudaStreamSynchronize, handle.stream()) == cudaSuccess) {
      static_cast<void>(cudaGetLastError());
      if (error.kind() == ErrorKind::out_of_memory) throw;  // That says nothing of the engine.
      return cat("it would not launch: ", brief_reason(error));
    }
    fail_on_faulting_engine({kind, pack.plan().config().engine().index()}, "in its self-check",
                            error);
  }
}

Verdict run_and_judge(const backend::ExecutionPlan& plan, const GraphData& graph,
                      OperationKind kind, const EngineCheck& check, const CheckOptions& options) {
  const DeviceScope scope(cuda_context_of(check.handle));
  const RelaxedCapture relaxed;
  const MemorySource memory{check.allocator, check.handle.stream()};
  TestTensors tensors(graph, memory, 1, {}, short_period);
  const GuardedMemory workspace(memory, plan.workspace_size(), workspace_alignment);
  const backend::VariantPack pack = pack_for(plan, graph, tensors, check, workspace);
  // So that a fault of earlier work is not blamed on this engine.
  CK_CHECK(cudaStreamSynchronize, memory.stream);
  if (Refusal refusal = run_once(check.handle, pack, kind)) return failure(std::move(*refusal));
  if (const std::string overrun = workspace.overrun(); !overrun.empty())
    return failure(cat("its workspace ", overrun));
  return judge(graph, tensors, options);
}

// The first trial of a product on NaNs, infinities and large sums that fails.
std::optional<Verdict> failure_on_extremes(const backend::ExecutionPlan& plan, GraphData& graph,
                                           const GraphFacts& facts, const EngineCheck& check) {
  const auto product =
      std::find_if(graph.ir.nodes.begin(), graph.ir.nodes.end(),
                   [](const Node& node) { return node.family() == Family::product; });
  if (product == graph.ir.nodes.end() || !is_real(facts.operand_type) ||
      check.extremes == Extremes::untried)
    return std::nullopt;
  CheckOptions options = quick_options(check.precision);
  options.scope = Scope::results;
  options.sampling.fewest = 64;

  give_non_finite_data(graph, *product, facts.terms);
  options.filling.values = Values::non_finite;
  options.non_finite = NonFinite::judged;
  Verdict verdict = run_and_judge(plan, graph, facts.leader, check, options);
  if (verdict.outcome == Verdict::Outcome::failed)
    return failure("with NaNs and infinities in its data, " + verdict.message);
  if (facts.result_type != f16) return std::nullopt;

  give_sums_near_overflow(graph, *product, facts.terms);
  options.filling.values = Values::large;
  options.non_finite = NonFinite::ignored;
  verdict = run_and_judge(plan, graph, facts.leader, check, options);
  if (verdict.outcome == Verdict::Outcome::failed)
    return failure("with sums near the largest f16, " + verdict.message);
  return std::nullopt;
}

Verdict verdict_on(const backend::ExecutionPlan& plan, const EngineCheck& check) {
  const GraphFacts facts = facts_of(plan.config().graph());
  Graph whole = graph_of(plan.config().graph());
  GraphData& graph = data_of(whole);
  const Nodes& nodes = graph.ir.nodes;
  const auto attention = std::find_if(nodes.begin(), nodes.end(), [](const Node& node) {
    return node.as<AttentionPass>() != nullptr;
  });
  if (attention != nodes.end()) give_attention_samples(graph, *attention);
  if (Refusal obstacle = obstacle_to_checking(graph, facts))
    return {Verdict::Outcome::skipped, 0, 0, std::move(*obstacle)};
  const CheckOptions options = quick_options(check.precision);
  Verdict usual = run_and_judge(plan, graph, facts.leader, check, options);
  if (!usual.passed()) return usual;
  if (attention == nodes.end())
    return failure_on_extremes(plan, graph, facts, check).value_or(usual);
  if (!give_negative_scores(graph, *attention)) return usual;
  const Verdict negative = run_and_judge(plan, graph, facts.leader, check, options);
  return negative.outcome == Verdict::Outcome::failed
             ? failure("with very negative scores, " + negative.message)
             : usual;
}

}  // namespace

std::optional<Verdict> check_engine(const backend::ExecutionPlan& plan, const EngineCheck& check) {
  if (is_capturing(check.handle.stream())) return std::nullopt;
  try {
    return verdict_on(plan, check);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return std::nullopt;
  }
}

}  // namespace cudnnkit::detail
