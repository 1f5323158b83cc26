#include "choose/planning.hpp"

#include <algorithm>

#include "choose/as_given.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "cublas/matmul.hpp"
#include "plan/assemble.hpp"
#include "plan/memory.hpp"
#include "plan/warnings.hpp"

namespace cudnnkit::detail {
namespace {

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

}  // namespace

Planning::Planning(EngineFinder engines, EngineFinder* live, const GraphData& graph, Effort effort,
                   Wholeness wholeness)
    : graph_type_(graph.type),
      layers_(graph.layers),
      effort_(std::move(effort)),
      engines_(std::move(engines)),
      live_(live),
      chooser_(engines_, buffers_, effort_.caching) {
  do {
    take_regions(graph);
  } while (take_apart(wholeness));
}

bool Planning::solve() {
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
    first_rejection_ = chooser_.not_taken().size();
    std::optional<Solution> solution = chooser_.first(regions_[t], tops_[t]);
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
  return live_ == nullptr || move_to_live_card();
}

// Keeps each step, with an engine of the live card in place of the profile's.
bool Planning::move_to_live_card() {
  Chooser chooser(*live_, buffers_, effort_.caching);
  for (Solution& solution : solutions_) {
    Solution moved{{}, solution.rewrites, solution.name};
    for (const Step& step : solution.steps) {
      std::optional<Solution> part = same_step_on_live_card(step);
      if (!part) {
        warnings_.push_back(cat(live_->target().device_name(), " has no engine for the step ",
                                title_of(step.region), ", so it takes a route of its own there"));
        part = chooser.first(step.region, step.scratch_offset);
      }
      if (!part) {
        failure_ = cat(subject_of(step.region, buffers_), " on ", live_->target().device_name());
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

void Planning::improve(Race& race, EngineFinder& engines, RaceOutcome& outcome) {
  Chooser chooser(engines, buffers_, effort_.caching);
  race.improve({chooser, regions_, tops_, solutions_,
                live_ != nullptr ? Rivals::engines : Rivals::routes_and_engines},
               outcome);
}

std::vector<Route> Planning::variations() {
  const auto key_of = [](const Solution& solution) {
    std::string key = signature_of(solution);
    for (const Step& step : solution.steps) key += cat(static_cast<int>(step.runner()));
    return key;
  };
  std::vector<Route> routes;
  for (std::size_t t = 0; t < regions_.size(); ++t) {
    if (is_cached(regions_[t])) continue;
    std::set<std::string> seen{key_of(solutions_[t])};
    std::set<std::string> equipped;
    for (Candidate& candidate : chooser_.candidates(regions_[t], tops_[t])) {
      const bool has_engine = is_engine(candidate.runner);
      const std::string signature = signature_of(candidate.solution);
      if (has_engine && equipped.count(signature) > 0) continue;
      const std::optional<Solution> solution = chooser_.equip(std::move(candidate)).solution;
      if (solution && has_engine) equipped.insert(signature);
      if (solution && seen.insert(key_of(*solution)).second)
        routes.push_back(route_with(t, *solution));
    }
  }
  return routes;
}

// It leaves no trace, but for the engines that it finds.
bool Planning::has_solution(std::size_t region) {
  Buffers buffers = buffers_;
  return region == regions_.size() ||
         Chooser(engines_, buffers, effort_.caching).first(regions_[region], tops_[region]);
}

void Planning::take_regions(const GraphData& graph) {
  FusedGraph fused =
      run_passes(graph, engines_.policy(), engines_.target().compute_capability(), effort_);
  buffers_ = std::move(fused.buffers);
  regions_ = std::move(fused.regions);
  tops_ = reserve_temporaries(regions_, buffers_);
}

// Adds to the effort each composite that no engine takes, and returns whether there was one.
bool Planning::take_apart(Wholeness wholeness) {
  const std::size_t before = effort_.decomposed.size();
  std::set<BufferId> expanded;
  for (std::size_t t = 0; t < regions_.size(); ++t) {
    const Node& head = regions_[t].head();
    const auto* const subgraph = head.as<Subgraph>();
    const bool may_decompose = subgraph != nullptr && subgraph->body->decomposition &&
                               wholeness == Wholeness::if_sound &&
                               effort_.decomposed.count(subgraph->number) == 0;
    if (!may_decompose && (!head.composite || regions_[t].is_product())) continue;
    if (head.op->has_glue()) {
      if (engines_.failures_on(regions_[t]).glue) expanded.insert(head.composite.value());
      continue;
    }
    const Refusal departure = may_decompose ? subgraph->body->departure : std::nullopt;
    Refusal reason =
        departure ? departure : why_not_as_given(regions_[t], buffers_, tops_[t], engines_);
    if (!reason && live_ != nullptr)
      reason = why_not_as_given(regions_[t], buffers_, tops_[t], *live_);
    if (!reason) continue;
    if (may_decompose) {
      effort_.decomposed.insert(subgraph->number);
    } else {
      expanded.insert(*head.composite);
    }
    decompositions_.push_back(
        {cat(subject_of(regions_[t], buffers_),
             may_decompose ? ": as the builders gave it" : ": as one cuDNN graph"),
         *reason});
    const std::string how =
        departure       ? "a graph of the builders is planned as a Graph is, so " + *departure
        : may_decompose ? "a graph of the builders has no engine as it is, so "
                          "its operations are planned as a Graph's are"
                        : cat("cuDNN has no fast engine for a whole ", head.op->title(head),
                              ", so glue runs it");
    const auto is_same = [&](const Report::Decision& known) { return known.reason == how; };
    if (std::none_of(taken_apart_.begin(), taken_apart_.end(), is_same))
      taken_apart_.push_back({"decompose", how});
  }
  effort_.expanded.insert(expanded.begin(), expanded.end());
  return effort_.decomposed.size() > before || !expanded.empty();
}

std::optional<Solution> Planning::same_step_on_live_card(Step step) const {
  if (step.cublas) {
    const CublasForm form = cublas_form(step.region).value();
    const std::optional<std::size_t> bytes =
        unfit_for_cublas(form, live_->target().compute_capability())
            ? std::nullopt
            : cublas_workspace(form, live_->policy().max_workspace() - step.scratch_offset);
    if (!bytes) return std::nullopt;
    step.cublas->workspace_bytes = *bytes;
  }
  if (!step.plan) return Solution{{step}, {}};
  Latitude latitude;
  if (!facts_of(step.plan->config()).compiles_at_run_time())
    latitude.engines = Latitude::Engines::precompiled;
  step.plan = live_->find(step.region, buffers_, latitude, step.scratch_offset).plan;
  return step.plan ? std::optional(Solution{{step}, {}}) : std::nullopt;
}

Route Planning::route_with(std::size_t replaced, const Solution& replacement) const {
  const backend::Target& target = engines_.target();
  TensorCoreWatch watch(graph_type_, engines_.policy(), target.compute_capability());
  // A cuDNN that has dropped a card still plans for its profile, but with no tensor cores.
  const bool has_real_engines =
      live_ != nullptr || supports(loaded_stack(), target.compute_capability());
  Solution whole;
  std::vector<Report::Decision> not_taken = decompositions_;
  if (!failure_) whole.rewrites = taken_apart_;
  for (std::size_t t = 0; !failure_ && t < solutions_.size(); ++t) {
    const Solution& solution = t == replaced ? replacement : solutions_[t];
    if (has_real_engines) watch.look_at(regions_[t], solution.steps, buffers_);
    if (auto missed = missed_transform(regions_[t], buffers_, engines_.policy()))
      not_taken.push_back(std::move(*missed));
    const std::size_t first = whole.steps.size();
    whole.append(solution);
    for (std::size_t i = first; i < whole.steps.size(); ++i)
      whole.steps[i].layer = layers_.at(regions_[t].head().layer);
  }
  Route route = assemble_route(std::move(whole), buffers_, engines_.policy());
  Report& report = route.report;
  report.warnings = route_warnings(route.steps, engines_.policy());
  for (std::string& warning : watch.warnings()) report.warnings.push_back(std::move(warning));
  report.device = target.device_name();
  report.cudnn_version = cat(cudnn_version());
  report.not_taken = std::move(not_taken);
  report.not_taken.insert(
      report.not_taken.end(),
      chooser_.not_taken().begin() + static_cast<std::ptrdiff_t>(first_rejection_),
      chooser_.not_taken().end());

  report.warnings.insert(report.warnings.end(), warnings_.begin(), warnings_.end());
  if (const auto mismatch =
          stack_mismatch(target.device_name(), target.compute_capability(), loaded_stack())) {
    report.warnings.push_back(*mismatch);
  }
  if (failure_) report.failure = cat("no route for ", *failure_, ".");

  route.too_large = too_large_;
  route.last_advice = last_advice_;
  return route;
}

}  // namespace cudnnkit::detail
