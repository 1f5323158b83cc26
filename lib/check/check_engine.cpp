#include "check/check_engine.hpp"

#include <algorithm>
#include <cmath>
#include <cudnnkit/backend/variant_pack.hpp>

#include "backend/target_state.hpp"
#include "check/judge.hpp"
#include "check/random.hpp"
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

// The input that a view or a cast was made from.
GraphValue& source_of(GraphData& graph, const TensorView& view) {
  BufferId id = view.buffer;
  while (graph.values[id].producer) id = graph.producer_of(id).inputs[0].buffer;
  return graph.values[id];
}

// Random lengths would take an engine outside its tensors, and random statistics would overflow.
void give_attention_samples(GraphData& graph, const Node& node) {
  const auto& op = node.get<AttentionPass>();
  const Dims& q = node.inputs[AttentionPass::q].dims;
  const auto keys = static_cast<double>(node.inputs[AttentionPass::k].dims[2]);
  const auto set = [&](std::optional<std::size_t> operand, double value) {
    if (operand) source_of(graph, node.inputs[*operand]).sample = {value};
  };
  set(op.extras().key_lengths, keys);
  set(op.extras().query_lengths, static_cast<double>(q[2]));
  if (op.is_forward()) return;
  set(AttentionPass::statistics, std::log(keys + 1));
  const double size = 1 / std::max(1.0, std::fabs(op.scale) * std::sqrt(static_cast<double>(q[3])));
  std::vector<double>& queries = source_of(graph, node.inputs[AttentionPass::q]).sample;
  queries.resize(short_period);
  Random random(1);
  for (double& each : queries) each = size * (2 * random.unit() - 1);
}

// Gives every score about -40, where an engine that lets a padded key count as 0 overflows. Returns
// false if q and k cannot be set so.
bool give_negative_scores(GraphData& graph, const Node& node) {
  constexpr double score = -40;
  const auto& op = node.get<AttentionPass>();
  const Dims& k = node.inputs[AttentionPass::k].dims;
  GraphValue& queries = source_of(graph, node.inputs[AttentionPass::q]);
  GraphValue& keys = source_of(graph, node.inputs[AttentionPass::k]);
  const double size = std::sqrt(-score / std::fabs(op.scale) / static_cast<double>(k[3]));
  if (&queries == &keys || !is_real(keys.view.type) || !(size > 0.01 && size < 100)) return false;
  Random random(1);
  for (GraphValue* const operand : {&queries, &keys}) {
    const double middle = operand == &keys ? std::copysign(size, -op.scale) : size;
    operand->sample.resize(short_period);
    for (double& each : operand->sample) each = middle * (0.95 + 0.1 * random.unit());
  }
  if (!op.is_forward())
    source_of(graph, node.inputs[AttentionPass::statistics]).sample = {
        score + std::log(static_cast<double>(k[2]) + 1)};
  return true;
}

// Why random inputs cannot show whether an engine is right; empty if they can.
Refusal obstacle_to_checking(const GraphData& graph, const GraphFacts& facts) {
  if (!graph.held.at(0).has_decomposition) return "the CPU has no reference for it";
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
                      OperationKind kind, const EngineCheck& check) {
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
  return judge(graph, tensors, quick_options(check.precision));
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
  Verdict usual = run_and_judge(plan, graph, facts.leader, check);
  if (!usual.passed() || attention == nodes.end() || !give_negative_scores(graph, *attention))
    return usual;
  const Verdict negative = run_and_judge(plan, graph, facts.leader, check);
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
