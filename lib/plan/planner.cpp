#include "plan/planner.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "cublas/matmul.hpp"
#include "driver/libraries.hpp"
#include "passes/passes.hpp"
#include "plan/as_given.hpp"
#include "plan/assemble.hpp"
#include "plan/memory.hpp"
#include "plan/remedy.hpp"
#include "plan/warnings.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Target;

// The bytes of a product's three tensors; 0 for any other operation. An operand that repeats its
// elements is copied out in full, unless it repeats whole matrices.
std::size_t product_bytes(const Node& node) {
  if (node.family() != Family::product) return 0;
  const std::size_t batch_axes = is_conv(node.kind()) ? 0 : node.result().dims.size() - 2;
  std::size_t bytes = 0;
  for (const TensorView* view : {&node.inputs[0], &node.inputs[1], &node.result()}) {
    const auto elements = element_count(without_repeats(*view, batch_axes).dims);
    bytes += static_cast<std::size_t>(elements) * size_of(view->type);
  }
  return bytes;
}

// What no card could hold, with the remedy; empty if everything fits within the limit.
std::optional<std::string> too_large(const std::vector<Region>& regions, const Buffers& buffers,
                                     const std::vector<std::size_t>& tops) {
  for (std::size_t t = 0; t < regions.size(); ++t) {
    std::size_t bytes = tops[t];
    for_each_view(regions[t].nodes, [&](const TensorView& view) {
      if (is_bound(view.role) || (view.role == Role::cached && regions[t].stores(view)))
        bytes = std::max(bytes, buffers[view.buffer].bytes);
    });
    bytes = std::max(bytes, product_bytes(regions[t].head()));
    if (bytes <= max_device_bytes) continue;
    return cat(subject_of(regions[t], buffers),
               ": it needs more than 1 TiB at once, which no card has. Cut the problem into tiles, "
               "and run each");
  }
  return std::nullopt;
}

// When a graph of the builders is kept whole although it has a decomposition.
enum class Wholeness {
  if_sound,  // If it has an engine that is not known to be slow or inexact.
  always,
};

// One pass over a graph's regions, for one card.
class Planning {
 public:
  // `live` is the card that the route will be moved to, if it will be.
  Planning(EngineFinder engines, const GraphData& graph, Effort effort,
           Wholeness wholeness = Wholeness::if_sound, EngineFinder* live = nullptr)
      : graph_type_(graph.type),
        caching_(effort.caching),
        engines_(std::move(engines)),
        search_(engines_, buffers_, caching_) {
    do {
      take_regions(graph, effort);
    } while (take_apart(effort, wholeness, live));
  }

  // False if some region has no solution.
  bool solve() {
    failure_ = too_large(regions_, buffers_, tops_);
    if (failure_) {
      too_large_ = true;
      return false;
    }
    if (regions_.size() > 1 && engines_.policy().forbids(Feature::rewriting)) {
      failure_ = cat("the graph, which takes ", regions_.size(),
                     " steps while the policy forbids rewriting");
      return false;
    }
    // The region with the least room goes first if it fails, which saves planning all the others.
    const std::size_t tightest = std::max_element(tops_.begin(), tops_.end()) - tops_.begin();
    const bool is_capped = engines_.policy().max_workspace() != Policy{}.max_workspace();
    for (std::size_t t = is_capped && !has_solution(tightest) ? tightest : 0; t < regions_.size();
         ++t) {
      first_rejection_ = search_.not_taken().size();
      std::optional<Solution> solution = search_.first(regions_[t], tops_[t]);
      if (!solution) {
        failure_ = subject_of(regions_[t], buffers_);
        const auto* const subgraph = regions_[t].head().as<Subgraph>();
        if (subgraph != nullptr && !subgraph->body->decomposition)
          last_advice_ = lack_of_fallback(*subgraph, engines_.target());
        return false;
      }
      solutions_.push_back(std::move(*solution));
    }
    first_rejection_ = 0;
    return true;
  }

  // Keeps each step, with an engine of the live card in place of the profile's.
  bool move_to(EngineFinder& live) {
    has_real_engines_ = true;
    Search search(live, buffers_, caching_);
    for (Solution& solution : solutions_) {
      Solution moved{{}, solution.rewrites};
      for (const Step& step : solution.steps) {
        std::optional<Solution> part = same_step_on(live, step);
        if (!part) {
          warnings_.push_back(cat(live.target().device_name(), " has no engine for the step ",
                                  title_of(step.region), ", so it takes a route of its own there"));
          part = search.first(step.region, step.scratch_offset);
        }
        if (!part) {
          failure_ = cat(subject_of(step.region, buffers_), " on ", live.target().device_name());
          return false;
        }
        for (Step& each : part->steps) {
          if (step.frequency == Frequency::once) each.frequency = Frequency::once;
        }
        moved.append(*part);
      }
      solution = std::move(moved);
    }
    return true;
  }

  void improve(EngineFinder& live, const Tune& tune) {
    const TuningOutcome outcome = tune({live, buffers_, caching_, regions_, tops_, solutions_});
    warnings_.insert(warnings_.end(), outcome.warnings.begin(), outcome.warnings.end());
    slower_candidates_ = outcome.slower_candidates;
    left_untuned_ = outcome.was_cut_short;
  }

  Route route() const { return route_with(regions_.size(), {}); }

  std::vector<Route> variations() {
    std::vector<Route> routes;
    for (std::size_t t = 0; t < regions_.size(); ++t) {
      if (is_cached(regions_[t])) continue;
      search_.each(regions_[t], tops_[t], [&](const Solution& solution) {
        if (signature_of(solution) != signature_of(solutions_[t]))
          routes.push_back(route_with(t, solution));
        return Search::Next::go_on;
      });
    }
    return routes;
  }

  EngineFinder& engines() { return engines_; }

 private:
  // It leaves no trace, but for the engines that it finds.
  bool has_solution(std::size_t region) {
    Buffers buffers = buffers_;
    return region == regions_.size() ||
           Search(engines_, buffers, caching_).first(regions_[region], tops_[region]);
  }

  void take_regions(const GraphData& graph, const Effort& effort) {
    FusedGraph fused =
        run_passes(graph, engines_.policy(), engines_.target().compute_capability(), effort);
    buffers_ = std::move(fused.buffers);
    regions_ = std::move(fused.regions);
    tops_ = reserve_temporaries(regions_, buffers_);
  }

  // Adds to `effort` each composite that no engine takes, and returns whether there was one.
  bool take_apart(Effort& effort, Wholeness wholeness, EngineFinder* live) {
    const std::size_t before = effort.decomposed.size() + effort.expanded.size();
    for (std::size_t t = 0; t < regions_.size(); ++t) {
      const Node& head = regions_[t].head();
      const auto* const subgraph = head.as<Subgraph>();
      const bool may_decompose = subgraph != nullptr && subgraph->body->decomposition &&
                                 wholeness == Wholeness::if_sound &&
                                 effort.decomposed.count(subgraph->number) == 0;
      if (!may_decompose && !head.composite) continue;
      Refusal reason = why_not_as_given(regions_[t], buffers_, tops_[t], engines_);
      if (!reason && live != nullptr)
        reason = why_not_as_given(regions_[t], buffers_, tops_[t], *live);
      if (!reason) continue;
      if (may_decompose) {
        effort.decomposed.insert(subgraph->number);
      } else {
        effort.expanded.insert(*head.composite);
      }
      decompositions_.push_back(
          {cat(subject_of(regions_[t], buffers_),
               may_decompose ? ": as the builders gave it" : ": as one cuDNN graph"),
           *reason});
      const std::string how = may_decompose ? "a graph of the builders has no engine as it is, so "
                                              "its operations are planned as a Graph's are"
                                            : cat("cuDNN has no fast engine for a whole ",
                                                  head.op->title(head), ", so it runs in parts");
      const auto is_same = [&](const Report::Decision& known) { return known.reason == how; };
      if (std::none_of(taken_apart_.begin(), taken_apart_.end(), is_same))
        taken_apart_.push_back({"decompose", how});
    }
    return effort.decomposed.size() + effort.expanded.size() > before;
  }

  std::optional<Solution> same_step_on(EngineFinder& live, Step step) const {
    if (step.cublas) {
      const CublasForm form = cublas_form(step.region).value();
      const std::optional<std::size_t> bytes =
          unfit_for_cublas(form, live.target().compute_capability())
              ? std::nullopt
              : cublas_workspace(form, live.policy().max_workspace() - step.scratch_offset);
      if (!bytes) return std::nullopt;
      step.cublas->workspace_bytes = *bytes;
    }
    if (!step.plan) return Solution{{step}, {}};
    SearchPass pass;
    if (!facts_of(step.plan->config()).compiles_at_run_time())
      pass.engines = SearchPass::Engines::precompiled;
    step.plan = live.find(step.region, buffers_, pass, step.scratch_offset).plan;
    return step.plan ? std::optional(Solution{{step}, {}}) : std::nullopt;
  }

  // With region `replaced`, if there is one of that number, solved another way.
  Route route_with(std::size_t replaced, const Solution& replacement) const {
    const Target& target = engines_.target();
    TensorCoreWatch watch(graph_type_, engines_.policy(), target.compute_capability());
    Solution whole;
    std::vector<Report::Decision> not_taken = decompositions_;
    if (!failure_) whole.rewrites = taken_apart_;
    for (std::size_t t = 0; !failure_ && t < solutions_.size(); ++t) {
      const Solution& solution = t == replaced ? replacement : solutions_[t];
      if (has_real_engines_) watch.look_at(regions_[t], solution.steps, buffers_);
      if (auto missed = missed_transform(regions_[t], buffers_, engines_.policy(),
                                         target.compute_capability()))
        not_taken.push_back(std::move(*missed));
      whole.append(solution);
    }
    Route route = assemble_route(std::move(whole), buffers_);
    Report& report = route.report;
    report.warnings = route_warnings(route.steps, engines_.policy());
    for (std::string& warning : watch.warnings()) report.warnings.push_back(std::move(warning));
    report.device = target.device_name();
    report.cudnn_version = cat(cudnn_version());
    report.not_taken = std::move(not_taken);
    report.not_taken.insert(
        report.not_taken.end(),
        search_.not_taken().begin() + static_cast<std::ptrdiff_t>(first_rejection_),
        search_.not_taken().end());
    report.not_taken.insert(report.not_taken.end(), slower_candidates_.begin(),
                            slower_candidates_.end());
    report.warnings.insert(report.warnings.end(), warnings_.begin(), warnings_.end());
    if (const auto mismatch =
            stack_mismatch(target.device_name(), target.compute_capability(), loaded_stack())) {
      report.warnings.push_back(*mismatch);
    }
    if (failure_) report.failure = cat("no route for ", *failure_, ".");
    route.provisional = left_untuned_;
    route.too_large = too_large_;
    route.sizes = engines_.policy().sizes();
    route.last_advice = last_advice_;
    return route;
  }

  DataType graph_type_;
  Caching caching_;
  Buffers buffers_;
  EngineFinder engines_;
  Search search_;
  std::vector<Region> regions_;
  std::vector<std::size_t> tops_;
  std::vector<Solution> solutions_;
  std::optional<std::string> failure_;
  std::size_t first_rejection_ = 0;  // On failure, only those of the region that failed are of use.
  std::vector<std::string> warnings_;
  std::vector<Report::Decision> decompositions_;
  std::vector<Report::Decision> taken_apart_;
  std::vector<Report::Decision> slower_candidates_;
  std::optional<std::string> last_advice_;
  // A cuDNN that has dropped a card still plans for its profile, but with no tensor cores.
  bool has_real_engines_ = supports(loaded_stack(), engines_.target().compute_capability());
  bool left_untuned_ = false;
  bool too_large_ = false;
};

struct Job {
  const Target& target;
  const GraphData& graph;
  const Tune& tune;
  const FailuresByRegion& failures;
  Reasons reasons = Reasons::brief;
  Wholeness wholeness = Wholeness::if_sound;
  EngineFinder::Memory memory = EngineFinder::new_memory();
};

Route attempt(const Job& job, const Policy& policy, const Effort& effort) {
  const Target card = policy.route_for() ? Target(*policy.route_for()) : job.target;
  EngineFinder other_card(job.target, policy, job.reasons, job.failures, job.memory);
  const bool moves = job.target.handle() && policy.route_for();
  Planning planning({card, policy, job.reasons, job.failures, job.memory}, job.graph, effort,
                    job.wholeness, moves ? &other_card : nullptr);
  if (planning.solve() && (!moves || planning.move_to(other_card)) && job.tune && policy.tuning()) {
    planning.improve(moves ? other_card : planning.engines(), job.tune);
  }
  Route route = planning.route();
  if (planning.engines().had_transient_failure() || other_card.had_transient_failure()) {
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
    route = attempt(job, policy, efforts[i]);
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
  const Tune untuned;
  Route route = attempt(
      {job.target, job.graph, untuned, job.failures, job.reasons, job.wholeness, job.memory},
      Policy(policy).max_workspace(no_cap), Effort{});
  if (route.report.failure || route.report.workspace > policy.max_workspace()) return std::nullopt;
  return route;
}

Route attempt(const Job& job, const Policy& policy) {
  const bool tunes = job.tune && policy.tuning();
  std::optional<Route> route = tunes ? std::nullopt : uncapped_if_it_fits(job, policy);
  if (!route) route = search_within_cap(job, policy);
  if (tunes && route->report.failure) route = uncapped_if_it_fits(job, policy).value_or(*route);
  if (!route->report.failure || job.graph.held.empty() || job.wholeness == Wholeness::always)
    return std::move(*route);
  Route whole = attempt(
      {job.target, job.graph, job.tune, job.failures, job.reasons, Wholeness::always, job.memory},
      policy);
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

Route plan_route(const Target& target, const GraphData& graph, const Policy& policy,
                 const Tune& tune, const FailuresByRegion& failures, Remedy remedy) {
  require_result(graph);
  check_enumerator(policy.precision());
  check_enumerator(policy.intermediates());
  check_enumerator(policy.sizes());
  check_enumerator(policy.launching());
  check_enumerator(policy.self_check());
  const Job job{target, graph, tune, failures};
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
  const Tune untuned;
  const FailuresByRegion none;
  const Job job{target, graph, untuned, none};
  std::vector<Route> routes{route_or_remedy(job, policy)};
  Planning planning({target, policy, job.reasons, none, job.memory}, graph, Effort{});
  if (!planning.solve()) return routes;
  for (Route& route : planning.variations()) {
    if (route.report.workspace <= policy.max_workspace()) routes.push_back(std::move(route));
  }
  return routes;
}

}  // namespace cudnnkit::detail
