#include "choose/planner.hpp"

#include <algorithm>

#include "choose/planning.hpp"
#include "choose/remedy.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "driver/libraries.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Target;

struct Job {
  const Target& target;
  const GraphData& graph;
  const FailuresByRegion& failures;
  Race* race = nullptr;
  Reasons reasons = Reasons::brief;
  Wholeness wholeness = Wholeness::if_sound;
  EngineFinder::Memory memory = EngineFinder::new_memory();

  EngineFinder finder(const Target& card, const Policy& policy) const {
    return {card, policy, reasons, failures, memory};
  }
};

void add_outcome(Route& route, const RaceOutcome& outcome, const Policy& policy) {
  Report& report = route.report;
  report.not_taken.insert(report.not_taken.end(), outcome.not_taken.begin(),
                          outcome.not_taken.end());
  if (!outcome.obstacle) return;
  route.missed_race = true;
  if (policy.tuning()) {
    route.provisional = true;
    report.warnings.push_back("this plan is not tuned, because " + *outcome.obstacle);
  } else {
    report.not_taken.push_back({"the race", *outcome.obstacle});
  }
}

// The route after the race, if that still keeps the cap. `planning` has the first rows.
Route raced(const Job& job, Planning& planning, Route unraced, const Policy& policy) {
  Race& race = *job.race;
  const std::vector<Region>& regions = planning.regions();
  const auto is_raced = [&](const Region& region) { return race.takes(region); };
  if (std::none_of(regions.begin(), regions.end(), is_raced)) return unraced;

  EngineFinder engines = job.finder(job.target, policy);
  RaceOutcome outcome;
  std::optional<Planning> in_parts;
  const auto has_parts = [&](const Region& region) {
    return region.head().composite && is_raced(region);
  };
  if (!policy.route_for() && std::any_of(regions.begin(), regions.end(), has_parts)) {
    Effort effort = planning.effort();
    const std::set<BufferId> faster = race.faster_in_parts(engines, job.graph, effort, outcome);
    effort.expanded.insert(faster.begin(), faster.end());
    if (!faster.empty() &&
        !in_parts.emplace(planning.engines(), nullptr, job.graph, effort, job.wholeness).solve())
      in_parts.reset();
  }
  Planning& chosen = in_parts ? *in_parts : planning;
  chosen.improve(race, engines, outcome);
  Route route = chosen.route();
  if (route.report.workspace > policy.max_workspace()) return unraced;
  add_outcome(route, outcome, policy);
  return route;
}

// Plans under `limits`, which may have a looser cap than the policy.
Route attempt(const Job& job, const Policy& policy, const Policy& limits, const Effort& effort) {
  const Target card = policy.route_for() ? Target(*policy.route_for()) : job.target;
  EngineFinder live = job.finder(job.target, limits);
  const bool rehearses = job.target.handle() && policy.route_for();
  Planning planning(job.finder(card, limits), rehearses ? &live : nullptr, job.graph, effort,
                    job.wholeness);
  const bool is_solved = planning.solve();
  Route route = planning.route();
  if (is_solved && job.race != nullptr && route.report.workspace <= policy.max_workspace())
    route = raced(job, planning, std::move(route), policy);
  if (planning.engines().had_transient_failure() || live.had_transient_failure()) {
    route.provisional = true;
    route.report.warnings.emplace_back(
        "cuDNN failed while planning, for a reason that may pass, so a better route may have been "
        "missed. This one is not kept: compile again to search again.");
  }
  return route;
}

// Optimizing and caching buy speed with memory and with steps, which the policy may not allow.
Route search_within_cap(const Job& job, const Policy& policy) {
  std::vector<Effort> efforts{{Optimization::on, Caching::allowed},
                              {Optimization::off, Caching::allowed}};
  Route route;
  for (std::size_t i = 0; i < efforts.size(); ++i) {
    route = attempt(job, policy, policy, efforts[i]);
    if (route.report.failure) continue;
    if (route.report.workspace <= policy.max_workspace() ||
        efforts[i].caching == Caching::forbidden)
      break;
    // The search keeps the cap, so what is cached has broken it.
    efforts.push_back({efforts[i].optimization, Caching::forbidden});
  }
  return route;
}

// The search keeps a cap by provisional offsets, which need more than the final ones. So it may
// pass over the route that it would take with no cap, although that fits.
std::optional<Route> uncapped_if_it_fits(const Job& job, const Policy& policy) {
  const std::size_t no_cap = Policy{}.max_workspace();
  if (policy.max_workspace() == no_cap) return std::nullopt;
  Route route = attempt(job, policy, Policy(policy).max_workspace(no_cap), Effort{});
  if (route.report.failure || route.report.workspace > policy.max_workspace()) return std::nullopt;
  return route;
}

Route attempt(Job job, const Policy& policy) {
  std::optional<Route> route = uncapped_if_it_fits(job, policy);
  if (!route) route = search_within_cap(job, policy);
  if (!route->report.failure || job.graph.held.empty() || job.wholeness == Wholeness::always)
    return std::move(*route);
  job.wholeness = Wholeness::always;
  Route whole = attempt(job, policy);
  return std::move(whole.report.failure ? *route : whole);
}

Route route_or_remedy(Job job, const Policy& policy) {
  Route route = attempt(job, policy);
  if (!route.report.failure || route.too_large) return route;

  // Reading cuDNN's log takes a process-wide lock, so it waits until the reasons are wanted.
  job.reasons = Reasons::from_cudnn_log;
  route = attempt(job, policy);
  if (route.report.failure) {
    job.reasons = Reasons::brief;
    job.race = nullptr;
    *route.report.failure +=
        " " +
        remedy_for(job.graph, policy,
                   [&](const Policy& looser) { return attempt(job, looser).report; })
            .value_or(route.last_advice.value_or(
                "No policy would help. Run `cudnnkit doctor`: parts of cuDNN may be missing."));
  }
  return route;
}

void require_result(const GraphData& graph) {
  const auto is_stored = [](const GraphValue& value) { return value.is_stored(); };
  if (std::none_of(graph.values.begin(), graph.values.end(), is_stored)) {
    invalid("the graph stores nothing. Call output or update on a value.");
  }
}

}  // namespace

Route plan_route(const Target& target, const GraphData& graph, const Policy& policy, Race* race,
                 const FailuresByRegion& failures, Remedy remedy) {
  require_result(graph);
  check_enumerator(policy.precision());
  check_enumerator(policy.intermediates());
  check_enumerator(policy.sizes());
  check_enumerator(policy.launching());
  check_enumerator(policy.non_finite());
  check_enumerator(policy.self_check());
  const Job job{target, graph, failures, race};
  Route route = remedy == Remedy::wanted ? route_or_remedy(job, policy) : attempt(job, policy);
  // A later compile may want the remedy.
  if (route.report.failure && remedy == Remedy::unwanted) route.provisional = true;
  for (const Unloadable& library : unloadable_libraries()) {
    route.report.warnings.push_back("engines may be missing. " + fault_of(library));
  }
  return route;
}

std::vector<Route> every_route(const Target& target, const GraphData& graph, const Policy& policy) {
  require_result(graph);

  const FailuresByRegion none;
  const Job job{target, graph, none};
  std::vector<Route> routes{route_or_remedy(job, policy)};
  Planning planning(job.finder(target, policy), nullptr, graph, {}, Wholeness::if_sound);
  if (!planning.solve()) return routes;
  for (Route& route : planning.variations()) {
    if (route.report.workspace <= policy.max_workspace()) routes.push_back(std::move(route));
  }
  return routes;
}

}  // namespace cudnnkit::detail
