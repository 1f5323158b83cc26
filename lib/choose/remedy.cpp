#include "choose/remedy.hpp"

#include <algorithm>
#include <limits>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

enum class Limit {
  workspace,
  precision,
  determinism,
  runtime_compilation,
  glue,
  rewriting,
  cublas,
  engines,
  notes,
};

struct Change {
  Limit limit;
  std::string text;
  EngineNote note{};  // For Limit::notes.
};

// Rebuilt from nothing, since a policy cannot take back a ban, a pin or a note. Tuning is left out.
Policy without(const Policy& policy, const std::vector<Change>& changes) {
  const auto keeps = [&](Limit limit) {
    return std::none_of(changes.begin(), changes.end(),
                        [&](const Change& c) { return c.limit == limit; });
  };
  Policy out;
  out.precision(keeps(Limit::precision) ? policy.precision() : Precision::tf32);
  out.intermediates(policy.intermediates()).sizes(policy.sizes());
  if (keeps(Limit::workspace)) out.max_workspace(policy.max_workspace());
  if (keeps(Limit::determinism)) out.determinism(policy.determinism());
  for (const auto& [limit, feature] :
       {std::pair{Limit::runtime_compilation, Feature::runtime_compilation},
        {Limit::glue, Feature::glue},
        {Limit::rewriting, Feature::rewriting},
        {Limit::cublas, Feature::cublas}}) {
    if (keeps(limit) && policy.forbids(feature)) out.forbid(feature);
  }
  if (keeps(Limit::engines)) {
    for (const EngineId& engine : policy.banned()) out.ban(engine);
    for (const EngineId& engine : policy.pinned()) out.pin(engine);
  }
  for (const EngineNote note : enumerators<EngineNote>()) {
    const auto lifts = [&](const Change& c) { return c.limit == Limit::notes && c.note == note; };
    if (policy.allows(note) || std::any_of(changes.begin(), changes.end(), lifts)) {
      out.allow(note);
    } else if (policy.refuses(note)) {
      out.refuse(note);
    }
  }
  if (policy.route_for()) out.route_for(*policy.route_for());
  return out;
}

// Those that cost nothing in results come first.
std::vector<Change> changes_for(const Policy& policy) {
  std::vector<Change> changes;
  const auto offer = [&](bool applies, Limit limit, const char* text) {
    if (applies) changes.push_back({limit, text});
  };
  offer(policy.max_workspace() != std::numeric_limits<std::size_t>::max(), Limit::workspace,
        "raise the workspace cap");
  offer(policy.forbids(Feature::rewriting), Limit::rewriting, "allow rewriting");
  offer(policy.forbids(Feature::glue), Limit::glue, "allow glue");
  offer(policy.forbids(Feature::cublas), Limit::cublas, "allow cuBLASLt");
  offer(policy.forbids(Feature::runtime_compilation), Limit::runtime_compilation,
        "allow run-time compilation");
  offer(!policy.banned().empty() || !policy.pinned().empty(), Limit::engines,
        "drop the banned and pinned engines");

  offer(policy.determinism() == Determinism::required, Limit::determinism,
        "do without determinism");
  offer(policy.precision() != Precision::tf32, Limit::precision, "ask for precision tf32");
  // An FFT or a Winograd engine is never the only one that runs a problem.
  for (const EngineNote note :
       {EngineNote::tensor_core, EngineNote::hidden_keys, EngineNote::inexact}) {
    if (policy.refuses(note))
      changes.push_back({Limit::notes, "allow EngineNote::" + name_of(note), note});
  }
  return changes;
}

// The least cap under which the policy has a route, given one that is enough. A route with no cap
// is the fastest, which may need a thousand times more than the leanest.
std::size_t least_workspace(Policy policy, std::size_t enough,
                            const std::function<Report(const Policy&)>& plan) {
  constexpr int most_tries = 24;
  std::size_t too_little = 0;
  std::size_t used =
      enough;  // By the last route found, which such a cap may not let the search find.
  for (int tries = 0; tries < most_tries && too_little + 1 < enough; ++tries) {
    // Asking for one byte less shows whether there is a leaner route at all.
    const std::size_t guess = too_little < used && used < enough ? used : enough - 1;
    const std::size_t cap = tries % 3 != 2 ? guess : too_little + (enough - too_little) / 2;
    const Report report = plan(policy.max_workspace(cap));
    (report.failure ? too_little : enough) = cap;
    if (!report.failure) used = report.workspace;
  }
  return enough;
}

std::string advice(const std::vector<Change>& changes, const Policy& policy, const Report& report,
                   const std::function<Report(const Policy&)>& plan) {
  std::vector<std::string> parts;
  for (const Change& change : changes) {
    parts.emplace_back(change.text);
    if (change.limit != Limit::workspace) continue;
    parts.back() +=
        cat(" to ", bytes_text(least_workspace(without(policy, changes), report.workspace, plan)));
  }
  return cat("It would run if you ", join(parts, " and "), ".");
}

}  // namespace

std::optional<std::string> remedy_for(const GraphData& graph, const Policy& policy,
                                      const std::function<Report(const Policy&)>& plan) {
  std::vector<Change> needed = changes_for(policy);
  Report report = plan(without(policy, needed));
  if (!report.failure) {
    // Puts back each limit that turns out not to be in the way, the dearest first.
    for (std::size_t i = needed.size(); i-- > 0 && needed.size() > 1;) {
      std::vector<Change> fewer = needed;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      Report trial = plan(without(policy, fewer));
      if (trial.failure) continue;
      needed = std::move(fewer);
      report = std::move(trial);
    }
    if (!needed.empty()) return advice(needed, policy, report, plan);
  }
  for (const GraphValue& value : graph.values) {
    if (element_count(value.view.dims) <= max_int32) continue;
    return cat(graph.name_of(value.view.buffer), " ", value.view.dims,
               " is past the limit of 2^31 - 1 elements, and one sample of it cannot be split. Cut "
               "it into tiles, and run each.");
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
