#include "engines/engine_rules.hpp"

#include <algorithm>

#include "core/access.hpp"
#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

bool rounds_to_tf32(const GraphFacts& graph, const EngineFacts& engine) {
  // A grouped matmul has engines only on tensor cores, whatever their notes say.
  if (graph.grouped_type == f32) return true;
  // Pointwise engines carry the tensor-core note too, but multiply nothing on tensor cores.
  if ((!is_product(graph.leader) && !is_attention(graph.leader)) || graph.operand_type != f32)
    return false;
  if (engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) return true;
  // The cuBLASLt-backed engine rounds with no numerical note, and older versions give it no note
  // of any kind, so no matmul engine is trusted on a card that has TF32.
  return graph.leader == OperationKind::matmul && !before_ampere(graph.card);
}

std::optional<std::string> accuracy_objection(const GraphFacts& graph, const EngineFacts& engine,
                                              Precision precision) {
  if (precision != Precision::tf32 && rounds_to_tf32(graph, engine)) {
    return "rounds f32 to TF32, and the precision asked for is exact";
  }
  if (engine.has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)) return "narrows its inputs";
  if (engine.has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) && !graph.sums_narrowly) {
    return "sums in less than full precision";
  }
  // A filter wider than 3 needs the large tile, whether or not a note says so.
  if (engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13) ||
      (engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) && graph.widest_filter > 3) ||
      (is_half(graph.operand_type) &&
       (engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) || engine.has(CUDNN_NUMERICAL_NOTE_FFT)))) {
    return "loses accuracy in its Winograd or FFT transform";
  }
  return std::nullopt;
}

// Wherever a GPU is present, cuDNN lists matmul engines for a profile by what that GPU can do.
bool answers_for_another_card(const GraphFacts& graph, const EngineFacts& engine) {
  return graph.from_profile && graph.leader == OperationKind::matmul &&
         (!engine.compiles_at_run_time() ||
          (graph.operand_type == f32 && before_ampere(graph.card)));
}

bool has_note(const GraphFacts& graph, const EngineFacts& engine, EngineNote note) {
  switch (note) {
    case EngineNote::fft:
      return engine.has(CUDNN_NUMERICAL_NOTE_FFT);
    case EngineNote::winograd:
      return is_unnoted_winograd(graph, engine) || engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) ||
             engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) ||
             engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6) ||
             engine.has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13);
    case EngineNote::tensor_core:
      // The cuBLASLt-backed engine uses tensor cores with no note, and pointwise engines have the
      // note though they multiply nothing.
      return graph.leader == OperationKind::matmul || is_attention(graph.leader) ||
             (is_conv(graph.leader) && engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
    case EngineNote::hidden_keys:
      return graph.attention.traits.may_read_hidden_keys;
    case EngineNote::inexact:
      return known_deviation(graph, engine).has_value();
  }
  return false;
}

// What can go wrong on an engine that has the note; empty if nothing can in this graph.
std::optional<std::string> risk_of(const GraphFacts& graph, EngineNote note) {
  switch (note) {
    case EngineNote::fft:
    case EngineNote::winograd:
      return "spreads a NaN or a large input to results that do not depend on it";
    case EngineNote::tensor_core:
      // These engines fill a tile with several groups, and zeros between their filters.
      if (graph.groups == 1 || graph.leader == OperationKind::wgrad ||
          is_integer(graph.operand_type))
        return std::nullopt;
      return "spreads a NaN to other groups";
    case EngineNote::hidden_keys:
      return "lets a NaN in a key or a value that no query sees reach the results";
    case EngineNote::inexact:
      break;  // Its caller decides, since such an engine can be a last resort.
  }
  return std::nullopt;
}

bool pins(const Policy& policy, OperationKind operation) {
  return std::any_of(policy.pinned().begin(), policy.pinned().end(),
                     [&](const EngineId& id) { return id.operation == operation; });
}

std::optional<std::string> choice_objection(const GraphFacts& graph, const EngineFacts& engine,
                                            const Policy& policy) {
  const auto is_among = [&](const std::vector<EngineId>& ids) {
    return std::any_of(ids.begin(), ids.end(), [&](const EngineId& id) {
      return id.operation == graph.leader && id.index == engine.index;
    });
  };
  const bool is_pinned = is_among(policy.pinned());
  for (const EngineNote note : enumerators<EngineNote>()) {
    if (policy.allows(note) || !has_note(graph, engine, note)) continue;
    if (Access::was_refused(policy, note))
      return cat("the policy refuses ", name_of(note), " engines");
    if (const std::optional<std::string> risk = risk_of(graph, note); risk && !is_pinned)
      return cat(*risk, ", and EngineNote::", name_of(note), " is not allowed");
  }
  if (is_among(policy.banned())) return "banned by the policy";
  if (pins(policy, graph.leader) && !is_pinned) return "not the engine that the policy pins";
  return std::nullopt;
}

}  // namespace

bool GraphFacts::has(cudnnPointwiseMode_t mode) const {
  return std::count(modes.begin(), modes.end(), mode) > 0;
}

bool EngineFacts::has(cudnnBackendNumericalNote_t note) const {
  return std::count(numerical_notes.begin(), numerical_notes.end(), note) > 0;
}

bool EngineFacts::has(cudnnBackendBehaviorNote_t note) const {
  return std::count(behavior_notes.begin(), behavior_notes.end(), note) > 0;
}

bool EngineFacts::has(cudnnBackendKnobType_t type) const {
  return std::any_of(knobs.begin(), knobs.end(),
                     [&](const backend::KnobChoice& knob) { return knob.type == type; });
}

bool EngineFacts::has(const backend::KnobChoice& choice) const {
  return std::any_of(knobs.begin(), knobs.end(), [&](const backend::KnobChoice& knob) {
    return knob.type == choice.type && knob.value == choice.value;
  });
}

EngineFacts facts_of(const backend::Engine& engine) {
  return {engine.index(), engine.numerical_notes(), engine.behavior_notes(), {}};
}

EngineFacts facts_of(const backend::EngineConfig& config) {
  EngineFacts facts = facts_of(config.engine());
  facts.knobs = config.knob_choices();
  return facts;
}

bool is_catch_all(const GraphFacts& graph, const EngineFacts& engine) {
  // Known by its notes, since numbers change: alone among the plain precompiled convolutions it
  // multiplies exactly what the definition says, and so propagates NaN strictly.
  return is_conv(graph.leader) && engine.has(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP) &&
         !engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) && !engine.compiles_at_run_time();
}

Kernel kernel_of(const GraphFacts& graph, const EngineFacts& engine) {
  if (has_note(graph, engine, EngineNote::tensor_core)) return Kernel::tensor_cores;
  if (is_depthwise_engine(graph, engine)) return Kernel::direct;
  // The others that compile at run time also have a thread for each result.
  return is_catch_all(graph, engine) || engine.compiles_at_run_time() ? Kernel::catch_all
                                                                      : Kernel::tiles;
}

bool tensor_cores_take(ComputeCapability card, DataType type) {
  return is_half(type) && sm_number(card) >= traits_of(type).tensor_cores_from;
}

bool has_tensor_cores(ComputeCapability card, DataType type) {
  return tensor_cores_take(card, type) && supports(loaded_stack(), card);
}

std::optional<std::string> objection(const GraphFacts& graph, const EngineFacts& engine,
                                     const Policy& policy) {
  if (auto reason = known_fault(graph, engine, cudnn_version())) return reason;
  if (auto reason = accuracy_objection(graph, engine, policy.precision())) return reason;
  if (answers_for_another_card(graph, engine))
    return "only the card itself can tell whether it runs";
  if (policy.determinism() == Determinism::required &&
      (engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) || graph.attention.adds_atomically)) {
    return "nondeterministic, and determinism is required";
  }
  if (policy.forbids(Feature::runtime_compilation) && engine.compiles_at_run_time()) {
    return "needs run-time compilation";
  }
  if (engine.has(CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER) ||
      engine.has(CUDNN_BEHAVIOR_NOTE_REQUIRES_BIAS_INT8x32_REORDER)) {
    return "needs reordered data";
  }
  return choice_objection(graph, engine, policy);
}

bool has_known_risk(const GraphFacts& graph, const EngineFacts& engine) {
  const auto notes = enumerators<EngineNote>();
  return std::any_of(notes.begin(), notes.end(), [&](EngineNote note) {
    return has_note(graph, engine, note) && (note == EngineNote::inexact || risk_of(graph, note));
  });
}

bool asks_for_inexact(const Policy& policy, OperationKind operation) {
  return policy.allows(EngineNote::inexact) || pins(policy, operation);
}

std::optional<std::string> strict_objection(const GraphFacts& graph, const EngineFacts& engine,
                                            const Policy& policy) {
  std::optional<std::string> reason = objection(graph, engine, policy);
  return reason || asks_for_inexact(policy, graph.leader) ? reason : known_deviation(graph, engine);
}

}  // namespace cudnnkit::detail
