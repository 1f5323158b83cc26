#include "engines/engine_search.hpp"

#include <algorithm>
#include <cstdlib>

#include "backend/enum_names.hpp"
#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "driver/cudnn_log.hpp"
#include "driver/status.hpp"
#include "driver/stream.hpp"
#include "engines/engine_speed.hpp"

namespace cudnnkit::detail {
namespace {

using backend::EngineConfig;
using backend::HeuristicMode;

constexpr std::size_t longest_reason = 140;
constexpr std::size_t most_reasons = 6;
constexpr std::size_t most_preferred_workspace = std::size_t{1} << 30;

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

std::string knobs_text(const std::vector<backend::KnobChoice>& knobs) {
  std::vector<std::string> parts;
  for (const backend::KnobChoice& knob : knobs) {
    if (knob.value != -1) parts.push_back(cat(short_name(knob.type), "=", knob.value));
  }
  std::sort(parts.begin(), parts.end());
  return join(parts, " ");
}

EngineSearch::EngineSearch(const backend::OperationGraph& graph, EngineRequest request)
    : graph_(graph), request_(std::move(request)), facts_(facts_of(graph)) {
  facts_.allows_tf32 = request_.policy.precision() == Precision::tf32;
  for (std::int64_t index = 0; request_.preferred_note && index < graph_.engine_count(); ++index)
    add_engine(index, request_.preferred_note);
  for (Candidate& candidate : waiting_) {
    if (candidate.rank == Rank::usual) candidate.rank = Rank::preferred;
  }
  if (request_.breadth == Breadth::by_number) return;
  if (heuristics_fault(facts_, cudnn_version())) {
    request_.breadth = Breadth::tuning;  // Goes through the engines by number.
    return;
  }
  modes_ = {HeuristicMode::fallback, HeuristicMode::a};
  second_opinion_ = HeuristicMode::b;
  if (request_.first_heuristic == HeuristicMode::b) {
    second_opinion_ = HeuristicMode::a;
    modes_.push_back(HeuristicMode::b);
  } else if (request_.breadth == Breadth::tuning) {
    modes_.insert(modes_.begin() + 1, HeuristicMode::b);
  }
  if (wants_compiled_groups(facts_)) second_opinion_ = HeuristicMode::fallback;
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

EngineSearch::Rank EngineSearch::rank(const EngineFacts& engine) const {
  if (slowness(facts_, engine)) return Rank::slow;
  if (known_deviation(facts_, engine)) return Rank::deviating;
  if (prefers_precompiled(facts_) && engine.compiles_at_run_time()) return Rank::slow_to_compile;
  if (wastes_tensor_cores(facts_, engine)) return Rank::off_tensor_cores;
  return is_poor_fit(facts_, engine) ? Rank::poor_fit : Rank::usual;
}

bool EngineSearch::is_doubtful(const Candidate& candidate) const {
  if (candidate.rank == Rank::poor_fit || candidate.rank == Rank::off_tensor_cores) return true;
  // A better tile is not worth what heuristic B would leak over endless new sizes.
  return request_.policy.sizes() == Sizes::fixed && has_unfit_tile(facts_, candidate.facts);
}

void EngineSearch::consider(const EngineConfig& config) {
  EngineFacts engine = facts_of(config);
  if (!seen_.insert(cat(engine.index, " ", knobs_text(engine.knobs))).second) return;
  std::optional<std::string> reason = objection(facts_, engine, request_.policy);
  if (const auto failure = request_.failures.find(engine.index); failure != request_.failures.end())
    reason = cat("failed the self-check: ", clipped(failure->second));
  if (!reason && request_.deviations == Deviations::refused) {
    reason = known_deviation(facts_, engine);
  }
  const Rank own = rank(engine);
  if (reason) {
    refuse(engine.index, *reason);
  } else if (own == Rank::slow && request_.slow_engines == SlowEngines::refused) {
    refuse(engine.index, slowness(facts_, engine).value());
  } else {
    // An unfit tile gives way only to the same engine, since the next one is often far slower.
    const auto place = std::find_if(waiting_.begin(), waiting_.end(), [&](const Candidate& other) {
      return other.rank > own ||
             (other.facts.index == engine.index && has_unfit_tile(facts_, other.facts) &&
              !has_unfit_tile(facts_, engine));
    });
    waiting_.insert(place, {config, std::move(engine), own});
  }
}

// A pinned engine may fit the graph although no heuristic lists it.
void EngineSearch::add_pinned() {
  for (const EngineId& pin : request_.policy.pinned()) {
    if (pin.operation != facts_.leader || pin.index < 0 || pin.index >= graph_.engine_count())
      continue;
    try {
      consider(
          backend::EngineConfigBuilder(backend::EngineBuilder(graph_, pin.index).build()).build());
    } catch (const Error& error) {
      refuse(pin.index, error);
    }
  }
}

void EngineSearch::add_engine(std::int64_t index,
                              std::optional<cudnnBackendNumericalNote_t> needed) {
  try {
    const backend::Engine engine = backend::EngineBuilder(graph_, index).build();
    const EngineFacts notes = facts_of(engine);
    if (needed && !notes.has(*needed)) return;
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

// The heuristics leave out configs that are several times faster on unusual shapes. Those of
// precompiled engines cost little to build, so tuning gets them too, one engine at a time. The
// others can take ten seconds to compile, and then run tens of times slower.
bool EngineSearch::add_unlisted() {
  if (next_unlisted_ >= graph_.engine_count()) return false;
  add_engine(next_unlisted_++);
  return true;
}

void EngineSearch::list(HeuristicMode mode) {
  try {
    for (const EngineConfig& config : ask_heuristics(mode)) consider(config);
  } catch (const Error& error) {
    refuse(std::nullopt, error);
  }
}

bool EngineSearch::list_more() {
  if (modes_.empty()) return request_.breadth != Breadth::quick && add_unlisted();
  list(modes_.back());
  modes_.pop_back();
  if (modes_.empty()) add_pinned();
  return true;
}

std::optional<backend::ExecutionPlan> EngineSearch::next() {
  while (true) {
    const bool only_last_resorts = waiting_.empty() || waiting_.front().rank >= Rank::deviating;
    if (only_last_resorts && list_more()) continue;
    // One heuristic often lists a fitting engine where the other lists none.
    if (!only_last_resorts && second_opinion_ && is_doubtful(waiting_.front())) {
      list(std::exchange(second_opinion_, std::nullopt).value());
    }
    if (waiting_.empty()) return std::nullopt;
    const Candidate candidate = waiting_.front();
    waiting_.erase(waiting_.begin());
    if (request_.cannot_load_kernels && candidate.facts.compiles_at_run_time()) continue;
    try {
      backend::ExecutionPlan plan =
          backend::ExecutionPlanBuilder(candidate.config).unchecked().build();
      if (candidate.rank == Rank::preferred && plan.workspace_size() > most_preferred_workspace) {
        waiting_.push_back({candidate.config, candidate.facts, Rank::slow});
        continue;
      }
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
