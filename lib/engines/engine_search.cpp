#include "engines/engine_search.hpp"

#include <algorithm>
#include <cstdlib>

#include "backend/enum_names.hpp"
#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "driver/cudnn_log.hpp"
#include "driver/status.hpp"
#include "driver/stream.hpp"

namespace cudnnkit::detail {
namespace {

using backend::EngineConfig;
using backend::HeuristicMode;

constexpr std::size_t longest_reason = 140;
constexpr std::size_t most_reasons = 6;

std::string clipped(const std::string& text) {
  return text.size() > longest_reason ? text.substr(0, longest_reason) + "..." : text;
}

// cuDNN reports a kernel that will not load as it does a fault, but only a fault outlasts the call.
bool device_has_faulted() {
  const RelaxedCapture relaxed;
  const cudaError_t status = CK_CALL(cudaFree, nullptr);
  static_cast<void>(cudaGetLastError());
  return status != cudaSuccess;
}

// Every setting of the knobs if there are few; else each knob varied alone.
std::vector<backend::EngineConfigBuilder> configs_to_try(const backend::Engine& engine) {
  constexpr double few = 64;
  constexpr std::int64_t most_values = 64;
  const auto values_of = [&](const backend::Knob& knob) {
    const std::int64_t range = highest_safe_value(knob) - knob.minimum;
    return std::min(range / std::max<std::int64_t>(knob.step, 1) + 1, most_values);
  };
  const std::vector<backend::Knob> knobs = engine.knobs();
  double settings = 1;
  for (const backend::Knob& knob : knobs) settings *= static_cast<double>(values_of(knob));
  const backend::EngineConfigBuilder plain(engine);
  std::vector<backend::EngineConfigBuilder> configs{plain};
  for (const backend::Knob& knob : knobs) {
    const std::vector<backend::EngineConfigBuilder> bases =
        settings <= few ? std::exchange(configs, {}) : std::vector{plain};
    for (const backend::EngineConfigBuilder& base : bases) {
      for (std::int64_t i = 0; i < values_of(knob); ++i) {
        configs.emplace_back(base).knob(knob.type,
                                        knob.minimum + i * std::max<std::int64_t>(knob.step, 1));
      }
    }
  }
  return configs;
}

}  // namespace

std::string brief_reason(const Error& error) {
  const std::string message = error.what();
  const std::size_t status = message.find("CUDNN_STATUS_");
  return clipped(message.substr(status == std::string::npos ? 0 : status));
}

void fail_on_faulting_engine(EngineId engine, const char* when, const Error& error) {
  const std::string& kind = name_of(engine.operation);
  fail(
      ErrorKind::device_fault, kind, " engine ", engine.index, " made the device fault ", when,
      ", and the process must be started again. Avoid the engine with Policy::ban({OperationKind::",
      kind, ", ", engine.index, "}), or with ban=", kind, ":", engine.index, " in a case line. ",
      error.what());
}

std::string knobs_text(const std::vector<backend::KnobChoice>& knobs) {
  std::vector<std::string> parts;
  for (const backend::KnobChoice& knob : knobs) {
    if (knob.value != -1) parts.push_back(cat(short_name(knob.type), "=", knob.value));
  }
  std::sort(parts.begin(), parts.end());
  return join(parts, " ");
}

bool is_slow(const GraphFacts& graph, const EngineFacts& engine) {
  if (!is_conv(graph.leader) || graph.work.multiply_adds() <= large_multiply_adds) return false;
  const auto time = [&](Kernel kernel) { return likely_time(graph.work, kernel, graph.card); };
  const bool may_use_tensor_cores = graph.operand_type == f32
                                        ? graph.allows_tf32
                                        : has_tensor_cores(graph.card, graph.operand_type);
  const double least = std::min({time(may_use_tensor_cores ? Kernel::tensor_cores : Kernel::tiles),
                                 time(Kernel::tiles), time(Kernel::catch_all)});
  return time(kernel_of(graph, engine)) > far_slower * least;
}

EngineSearch::EngineSearch(const backend::OperationGraph& graph, EngineRequest request)
    : graph_(graph), request_(std::move(request)), facts_(facts_of(graph)) {
  facts_.allows_tf32 = request_.policy.precision() == Precision::tf32;
  if (request_.only) {
    request_.breadth = Breadth::listed;
    add_setting(*request_.only);
    return;
  }
  if (request_.breadth == Breadth::by_number || request_.breadth == Breadth::transforms) return;
  if (heuristics_fault(facts_, cudnn_version())) {
    request_.breadth = Breadth::tuning;  // Goes through the engines by number.
    return;
  }
  // Heuristic B only reorders the list of A, and leaks a little memory each time.
  modes_ = {HeuristicMode::fallback, HeuristicMode::a};
}

void EngineSearch::refuse(std::optional<std::int64_t> engine, const std::string& reason) {
  auto same = std::find_if(refusals_.begin(), refusals_.end(),
                           [&](const Refusal& refusal) { return refusal.reason == reason; });
  if (same == refusals_.end()) same = refusals_.insert(same, {reason, {}});
  if (engine) same->engines.insert(*engine);
}

void EngineSearch::refuse(std::optional<std::int64_t> engine, const Error& error) {
  // With no card, a kernel that fails to load is no fault of a device.
  const bool unloadable = error.kind() == ErrorKind::device_fault && !graph_.target().handle();
  const bool is_own_failure =
      error.kind() == ErrorKind::library_call ||
      (error.kind() == ErrorKind::device_fault && (unloadable || !device_has_faulted()));
  if (!is_own_failure) throw error;
  if (unloadable) {
    request_.cannot_load_kernels = true;
    return refuse(engine, "its kernel can be loaded only on the card itself");
  }
  had_transient_failure_ = had_transient_failure_ || !is_verdict(error.cudnn_status());
  const std::string reason = brief_reason(error);
  refuse(engine, graph_.target().handle() ? reason : "failed for the profile, with " + reason);
}

std::vector<EngineConfig> EngineSearch::ask_heuristics(HeuristicMode mode) {
  std::vector<EngineConfig> configs;
  const auto ask = [&] {
    configs = backend::HeuristicsBuilder(graph_).mode(mode).unfiltered().build().configs();
  };
  if (request_.reasons == Reasons::brief) {
    ask();
    take_cudnn_error_text();  // Left by engines that declined; it would taint a later error.
    return configs;
  }
  const std::string log = cudnn_warnings_during(ask);
  take_cudnn_error_text();
  constexpr std::string_view marker = "\"engineId\":";
  for (std::size_t at = log.find(marker); at != std::string::npos;) {
    const std::size_t next = log.find(marker, at + 1);
    const std::string entry = log.substr(at + marker.size(), next - at - marker.size());
    if (entry.find("Reason: ") != std::string::npos) {
      refuse(std::strtoll(entry.c_str(), nullptr, 10),
             cat("\"", clipped(first_reason(entry)), "\""));
    }
    at = next;
  }
  return configs;
}

std::pair<EngineSearch::Rank, double> EngineSearch::place_of(const EngineFacts& engine) const {
  if (is_slow(facts_, engine))
    return {Rank::slow, likely_time(facts_.work, kernel_of(facts_, engine), facts_.card)};
  if (known_deviation(facts_, engine)) return {Rank::deviating, 0};
  // Run-time compilation is slow before Ampere, and needless for a fusion that comes precompiled.
  const bool prefers_precompiled =
      before_ampere(facts_.card) || (is_conv(facts_.leader) && facts_.operations > 1);
  return {
      prefers_precompiled && engine.compiles_at_run_time() ? Rank::slow_to_compile : Rank::usual,
      0};
}

void EngineSearch::consider(const EngineConfig& config) {
  EngineFacts engine = identify(config);

  if (!seen_.insert(cat(engine.index, " ", knobs_text(engine.knobs))).second) return;
  std::optional<std::string> reason = objection(facts_, engine, request_.policy);
  if (const auto failure = request_.failures.find(engine.index); failure != request_.failures.end())
    reason = cat("failed the self-check: ", clipped(failure->second));
  if (!reason && request_.deviations == Deviations::refused) {
    reason = known_deviation(facts_, engine);
  }
  if (reason) return refuse(engine.index, *reason);
  const auto place = place_of(engine);
  const auto goes_later = [&](const Candidate& other) { return other.place > place; };
  waiting_.insert(std::find_if(waiting_.begin(), waiting_.end(), goes_later),
                  {config, std::move(engine), place});
}

void EngineSearch::add_setting(const EngineSetting& setting) {
  try {
    backend::EngineConfigBuilder builder(backend::EngineBuilder(graph_, setting.index).build());
    for (const backend::KnobChoice& knob : setting.knobs) builder.knob(knob.type, knob.value);
    consider(builder.build());
  } catch (const Error& error) {
    refuse(setting.index, error);
  }
}

// A pinned engine may fit the graph although no heuristic lists it.
void EngineSearch::add_pinned() {
  for (const EngineId& pin : request_.policy.pinned()) {
    if (pin.operation == facts_.leader && pin.index >= 0 && pin.index < graph_.engine_count())
      add_setting({pin.index, {}});
  }
}

// The heuristics leave out configs that are several times faster on unusual shapes. Those of
// precompiled engines cost little to build. The others can take ten seconds to compile, and then
// run tens of times slower.
void EngineSearch::add_engine(std::int64_t index) {
  try {
    const backend::Engine engine = backend::EngineBuilder(graph_, index).build();
    const EngineFacts notes = facts_of(engine);
    if (request_.breadth == Breadth::transforms && !notes.has(CUDNN_NUMERICAL_NOTE_FFT) &&
        !notes.has(CUDNN_NUMERICAL_NOTE_WINOGRAD) && !is_unnoted_winograd(facts_, notes))
      return;
    if (notes.compiles_at_run_time() || objection(facts_, notes, request_.policy)) return;
    const auto builders = request_.breadth == Breadth::by_number || !knob_ranges_hold(facts_)
                              ? std::vector{backend::EngineConfigBuilder(engine)}
                              : configs_to_try(engine);
    for (const backend::EngineConfigBuilder& builder : builders) {
      try {
        consider(builder.build());
      } catch (const Error& error) {
        refuse(index, error);
      }
    }
  } catch (const Error& error) {
    refuse(index, error);
  }
}

void EngineSearch::list(HeuristicMode mode) {
  try {
    for (const EngineConfig& config : ask_heuristics(mode)) consider(config);
  } catch (const Error& error) {
    refuse(std::nullopt, error);
  }
}

bool EngineSearch::list_more() {
  if (modes_.empty()) {
    // Tuning first runs through what the heuristics have listed.
    const bool goes_by_number = request_.breadth == Breadth::tuning
                                    ? waiting_.empty()
                                    : request_.breadth != Breadth::listed;
    if (!goes_by_number || next_unlisted_ >= graph_.engine_count()) return false;
    add_engine(next_unlisted_++);
    return true;
  }
  list(modes_.back());
  modes_.pop_back();
  if (modes_.empty()) add_pinned();
  return true;
}

std::optional<backend::ExecutionPlan> EngineSearch::next(const Wanted& wanted) {
  while (true) {
    const bool only_last_resorts =
        waiting_.empty() || waiting_.front().place.first >= Rank::deviating;
    if (only_last_resorts && list_more()) continue;

    if (waiting_.empty()) return std::nullopt;
    const Candidate candidate = waiting_.front();
    waiting_.erase(waiting_.begin());
    if (request_.cannot_load_kernels && candidate.facts.compiles_at_run_time()) continue;
    if (wanted && !wanted(facts_, candidate.facts)) continue;
    try {
      backend::ExecutionPlan plan =
          backend::ExecutionPlanBuilder(candidate.config).unchecked().build();

      // cuDNN has been seen to ask for absurd amounts.
      constexpr std::size_t absurd = std::size_t{1} << 40;
      if (plan.workspace_size() <= std::min(request_.policy.max_workspace(), absurd)) return plan;
      was_capped_ = true;
      refuse(candidate.facts.index, "needs more workspace than the cap leaves");
    } catch (const Error& error) {
      refuse(candidate.facts.index, error);
    }
  }
}

std::string EngineSearch::refusals() const {
  std::vector<std::string> parts;
  for (const auto& [reason, engines] : refusals_) {
    if (parts.size() == most_reasons) {
      parts.push_back(cat("and ", refusals_.size() - most_reasons, " more reasons"));
      break;
    }
    std::vector<std::string> numbers;
    for (const std::int64_t engine : engines) numbers.push_back(cat(engine));
    const char* noun = engines.size() == 1 ? "engine " : "engines ";
    parts.push_back(engines.empty() ? reason : cat(noun, join(numbers), ": ", reason));
  }
  const std::string listed = parts.empty() ? "cuDNN lists no engine" : join(parts, "; ");
  return graph_.target().handle() ? listed : listed + "; on the card itself it may list more";
}

}  // namespace cudnnkit::detail
