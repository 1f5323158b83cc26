#include <cudnnkit/backend/engine.hpp>
#include <mutex>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/graph_state.hpp"
#include "backend/target_state.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"
#include "engines/engine_rules.hpp"
#include "engines/engine_search.hpp"

namespace cudnnkit::backend {
namespace {

using detail::short_name;

void check_choice(const Engine& engine, const std::vector<Knob>& knobs, const KnobChoice& choice) {
  std::vector<std::string> offered;
  for (const Knob& knob : knobs) {
    offered.push_back(short_name(knob.type));
    if (knob.type != choice.type) continue;
    if (choice.value >= knob.minimum && choice.value <= knob.maximum) return;
    detail::invalid("engine ", engine.index(), ": the knob ", short_name(knob.type), " goes from ",
                    knob.minimum, " to ", knob.maximum, ", so it cannot be ", choice.value, ".");
  }
  detail::invalid("engine ", engine.index(), " has no knob ", short_name(choice.type), ". It has ",
                  offered.empty() ? "none" : detail::join(offered), ".");
}

// Some engines give an empty list of these, and some refuse the question.
std::vector<Descriptor> optional_parts(const Descriptor& owner, Descriptor::Attribute attribute,
                                       cudnnBackendDescriptorType_t type) {
  try {
    return owner.get_descriptors(attribute, type);
  } catch (const Error& error) {
    if (!detail::is_verdict(error.cudnn_status())) throw;
    return {};
  }
}

cudnnBackendHeurMode_t to_cudnn(HeuristicMode mode) {
  if (mode == HeuristicMode::a) return CUDNN_HEUR_MODE_A;
  return mode == HeuristicMode::b ? CUDNN_HEUR_MODE_B : CUDNN_HEUR_MODE_FALLBACK;
}

}  // namespace

std::int64_t Engine::index() const {
  return descriptor().get<std::int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
}

std::vector<cudnnBackendNumericalNote_t> Engine::numerical_notes() const {
  return descriptor().get_all<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE);
}

std::vector<cudnnBackendBehaviorNote_t> Engine::behavior_notes() const {
  return descriptor().get_all<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE);
}

std::vector<Knob> Engine::knobs() const {
  std::vector<Knob> knobs;
  for (const Descriptor& info : descriptor().get_descriptors(CUDNN_ATTR_ENGINE_KNOB_INFO,
                                                             CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR)) {
    knobs.push_back({info.get<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_INFO_TYPE),
                     info.get<std::int64_t>(CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE),
                     info.get<std::int64_t>(CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE),
                     info.get<std::int64_t>(CUDNN_ATTR_KNOB_INFO_STRIDE)});
  }
  return knobs;
}

std::vector<LayoutInfo> Engine::layouts() const {
  std::vector<LayoutInfo> layouts;
  for (const Descriptor& info : optional_parts(descriptor(), CUDNN_ATTR_ENGINE_LAYOUT_INFO,
                                               CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR)) {
    layouts.push_back({info.get<std::int64_t>(CUDNN_ATTR_LAYOUT_INFO_TENSOR_UID),
                       info.get_all<cudnnBackendLayoutType_t>(CUDNN_ATTR_LAYOUT_INFO_TYPES)});
  }
  return layouts;
}

Engine EngineBuilder::build() const {
  const std::int64_t count = graph_.engine_count();
  if (index_ < 0 || index_ >= count) {
    detail::invalid("there is no engine ", index_, ": this graph has ", count,
                    ", numbered from 0. The heuristics list those that fit.");
  }
  Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR, detail::cat("engine ", index_));
  engine.set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph_.descriptor())
      .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, index_);
  detail::set_target(engine, graph_.target());
  if (const auto& sms = detail::state_of(graph_).recipe.options.sm_count)
    engine.set(CUDNN_ATTR_ENGINE_SM_COUNT_TARGET, *sms);
  if (const auto& bytes = detail::state_of(graph_).recipe.options.shared_memory)
    engine.set(detail::cudnn_value<Descriptor::Attribute>("CUDNN_ATTR_ENGINE_SHARED_MEMORY_LIMIT"),
               *bytes);
  return {engine.finalize(), graph_};
}

Engine EngineConfig::engine() const {
  return {descriptor()
              .get_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR)
              .at(0),
          graph_};
}

std::vector<KnobChoice> EngineConfig::knob_choices() const {
  std::vector<KnobChoice> choices;
  for (const Descriptor& choice : descriptor().get_descriptors(
           CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)) {
    choices.push_back({choice.get<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE),
                       choice.get<std::int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE)});
  }
  return choices;
}

std::vector<IntermediateInfo> EngineConfig::intermediates() const {
  std::vector<IntermediateInfo> intermediates;
  std::vector<Descriptor> parts;
  try {
    parts = optional_parts(descriptor(), CUDNN_ATTR_ENGINECFG_INTERMEDIATE_INFO,
                           CUDNN_BACKEND_INTERMEDIATE_INFO_DESCRIPTOR);
  } catch (const Error& error) {
    // cuDNN 9.19 declares this descriptor, but cannot create one, and reports a failed allocation.
    if (error.kind() != ErrorKind::out_of_memory) throw;
  }
  for (const Descriptor& info : parts) {
    intermediates.push_back(
        {info.get<std::int64_t>(CUDNN_ATTR_INTERMEDIATE_INFO_UNIQUE_ID),
         static_cast<std::size_t>(info.get<std::int64_t>(CUDNN_ATTR_INTERMEDIATE_INFO_SIZE)),
         info.get_all<std::int64_t>(CUDNN_ATTR_INTERMEDIATE_INFO_DEPENDENT_DATA_UIDS)});
  }
  return intermediates;
}

namespace {

std::string config_label(std::int64_t engine, const std::vector<KnobChoice>& choices) {
  const std::string knobs = detail::knobs_text(choices);
  return detail::cat("config of engine ", engine, knobs.empty() ? "" : " (" + knobs + ")");
}

}  // namespace

EngineConfig EngineConfigBuilder::build() const {
  const std::vector<Knob> knobs = choices_.empty() ? std::vector<Knob>{} : engine_.knobs();
  std::vector<Descriptor> choices;
  for (const KnobChoice& choice : choices_) {
    // Heuristics give -1 for a knob that they leave at its default.
    if (choice.value == -1) continue;
    check_choice(engine_, knobs, choice);
    choices.emplace_back(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, "knob " + short_name(choice.type))
        .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, choice.type)
        .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, choice.value)
        .finalize();
  }
  Descriptor config(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, config_label(engine_.index(), choices_));
  config.set(CUDNN_ATTR_ENGINECFG_ENGINE, engine_.descriptor());
  if (!choices.empty()) config.set(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, choices);
  return {config.finalize(), engine_.graph()};
}

Heuristics HeuristicsBuilder::build() const {
  const detail::OperationGraphState& state = detail::state_of(graph_);
  if (state.refusal) throw Error(*state.refusal);
  const detail::GraphFacts facts = detail::facts_of(graph_);
  if (const auto fault = detail::heuristics_fault(facts, detail::cudnn_version())) {
    detail::fail(ErrorKind::no_route, "heuristics: ", *fault,
                 ". Use first_plan or cudnnkit::compile, which find an engine without them.");
  }
  // Mode B is not known to be thread-safe.
  static std::mutex mode_b_mutex;
  std::unique_lock lock(mode_b_mutex, std::defer_lock);
  if (mode_ == HeuristicMode::b) lock.lock();

  Descriptor descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, "heuristics");
  descriptor.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_.descriptor())
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, to_cudnn(mode_));
  detail::set_target(descriptor, graph_.target());
  if (const auto& sms = state.recipe.options.sm_count)
    descriptor.set(CUDNN_ATTR_ENGINEHEUR_SM_COUNT_TARGET, *sms);
  if (const auto& bytes = state.recipe.options.shared_memory)
    descriptor.set(
        detail::cudnn_value<Descriptor::Attribute>("CUDNN_ATTR_ENGINEHEUR_SHARED_MEMORY_LIMIT"),
        *bytes);
  Heuristics heuristics(descriptor.finalize());
  for (const Descriptor& config : descriptor.get_descriptors(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                             CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)) {
    const EngineConfig suggested(config, graph_);
    std::optional<std::string> reason;
    if (policy_) reason = detail::strict_objection(facts, detail::identify(suggested), *policy_);
    if (reason) {
      heuristics.left_out_.push_back({suggested, std::move(*reason)});
    } else {
      heuristics.configs_.push_back(suggested);
    }
  }
  // Left by engines that declined; it would taint a later error.
  detail::take_cudnn_error_text();
  return heuristics;
}

}  // namespace cudnnkit::backend

cudnnkit::detail::EngineFacts cudnnkit::detail::identify(const backend::EngineConfig& config) {
  EngineFacts engine = facts_of(config);
  Access::state(config.descriptor())->label = backend::config_label(engine.index, engine.knobs);
  return engine;
}
