#include "plan/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "cublas/matmul.hpp"
#include "ops/conv.hpp"
#include "plan/estimate.hpp"

namespace cudnnkit::detail {
namespace {

// The strategy is null for the two that run a region as it is.
struct Entry {
  StrategyId id;
  const Strategy* strategy;
};

#define CK_REWRITE(name) {StrategyId::name, &strategy::name},
#define CK_LAUNCH(name) {StrategyId::name, nullptr},
constexpr Entry order[] = {CK_STRATEGIES(CK_REWRITE, CK_LAUNCH)};
#undef CK_REWRITE
#undef CK_LAUNCH

// Why the policy keeps products away from this multiplier, if it does.
Refusal objection_to(Multiplier multiplier, const Policy& policy) {
  if (multiplier == Multiplier::cudnn) return std::nullopt;
  if (policy.forbids(Feature::glue)) return "the policy forbids glue, so only cuDNN's kernels run";
  if (multiplier == Multiplier::cublas && policy.forbids(Feature::cublas))
    return "the policy forbids cuBLASLt";
  if (!policy.pinned().empty()) return "the policy pins an engine";
  return std::nullopt;
}

// The passes to search with, in turn.
std::vector<SearchPass> search_passes_for(const Region& region, ComputeCapability card,
                                          const Policy& policy) {
  std::vector<SearchPass> passes;
  if (region.is_product()) {
    // Before Ampere compilation is slow, but not so slow as giving up tensor cores on a large
    // problem. Without cuBLASLt a batch takes a launch for each matrix, which is worse still.
    const Node& head = region.head();
    const Dims& dims = head.result().dims;
    const bool is_batch =
        head.kind() == OperationKind::matmul && is_half(head.inputs[0].type) && is_large(head) &&
        element_count(sublist(without_repeats(head.inputs[1]).dims, 0, dims.size() - 2)) >= 4;
    if (before_ampere(card) && (!is_batch || !objection_to(Multiplier::cublas, policy))) {
      passes.push_back(
          {SearchPass::Engines::precompiled, SlowEngines::refused, Widening::unless_large});
    }
    if (is_large(head)) passes.push_back({SearchPass::Engines::any, SlowEngines::refused});
  }
  passes.emplace_back();
  if (may_resort_to_inexact(policy)) passes.emplace_back().deviations = Deviations::last_resort;
  return passes;
}

// With changing sizes a fused matmul seldom has an engine, and asking for one takes milliseconds.
bool splits_at_once(const Region& region, const Policy& policy) {
  return policy.sizes() == Sizes::changing && region.head().kind() == OperationKind::matmul &&
         !is_unfused(region) && !policy.forbids(Feature::rewriting) &&
         !policy.forbids(Feature::glue) && policy.max_workspace() == Policy{}.max_workspace();
}

// Otherwise the first route that works is taken. A user who asks for tf32x3 gets it, and where
// sizes change, another route for a new size would need new kernels.
bool compares_routes(const Region& region, const Policy& policy) {
  const Node& head = region.head();
  const bool splits_tf32 = head.kind() == OperationKind::matmul && head.inputs[0].type == f32 &&
                           head.precision == Precision::tf32x3;
  return is_worth_comparing(head) && !is_cached(region) && !splits_tf32 &&
         policy.sizes() == Sizes::fixed;
}

std::string rewrites_text(const Solution& solution) {
  std::vector<std::string> names;
  for (const Report::Decision& rewrite : solution.rewrites) names.push_back(rewrite.name);
  return names.empty() ? "as given" : join(names, " > ");
}

Frequency frequency_of(const Region& region) {
  return is_cached(region) ? Frequency::once : Frequency::every_run;
}

}  // namespace

void Solution::append(const Solution& part) {
  steps.insert(steps.end(), part.steps.begin(), part.steps.end());
  rewrites.insert(rewrites.end(), part.rewrites.begin(), part.rewrites.end());
}

std::string signature_of(const Solution& solution) {
  Key key;
  for (const Step& step : solution.steps) key.add(key_of(step.region), step.plan.has_value());
  return key.bytes();
}

std::optional<Solution> Search::first(const Region& region, std::size_t top) {
  current_ = not_taken_.size();
  const std::string subject = subject_of(region, buffers_);
  for (const SearchPass& pass : search_passes_for(region, card(), engines_.policy())) {
    const Scope scope{top, StrategySet::all(), pass, Purpose::choosing, subject, {}};
    if (top > engines_.policy().max_workspace()) {
      reject(scope, cat("intermediates alone need ", bytes_text(top), ", over the workspace cap"));
      break;
    }
    std::optional<Solution> solution = solve_once(region, scope);
    if (!solution) continue;
    if (is_cached(region)) {
      for (Step& step : solution->steps) step.frequency = Frequency::once;
    }
    return solution;
  }
  return std::nullopt;
}

void Search::each(const Region& region, std::size_t top, const Visitor& visit) {
  solve(region, {top, StrategySet::all(), SearchPass{}, Purpose::tuning, {}, {}}, visit);
}

std::optional<Solution> Search::solve_once(const Region& region, Scope scope) {
  // The estimate is rough, so a route gives way only to one that is clearly faster.
  constexpr double margin = 0.9;
  const bool compares = compares_routes(region, engines_.policy());
  double to_beat = std::numeric_limits<double>::infinity();
  scope.to_beat = &to_beat;
  scope.spent = 0;
  std::optional<Solution> found;
  solve(region, scope, [&](Solution solution) {
    if (!compares) {
      found = std::move(solution);
      return Next::stop;
    }
    const double time = estimated_time(solution.steps, card());
    if (time >= to_beat) return Next::go_on;
    if (found) {
      not_taken_.push_back({cat(scope.subject, ": ", rewrites_text(*found)),
                            cat("estimated at ", std::round(estimated_time(found->steps, card())),
                                " us, against ", std::round(time))});
    }
    to_beat = margin * time;
    found = std::move(solution);
    return scope.is_hopeless(least_time(region, card())) ? Next::stop : Next::go_on;
  });
  return found;
}

Rewrites Search::proposals(const Strategy& strategy, const Region& region, const Scope& scope) {
  const Policy& policy = engines_.policy();
  return strategy.propose({region, buffers_, card(), policy.intermediates(), caching_,
                           scope.pass.widening, policy.sizes(), scope.open});
}

bool Search::is_tried(const Strategy& strategy, const Region& region, const Scope& scope) const {
  const Policy& policy = engines_.policy();
  if (&strategy == &strategy::repair_groups &&
      (policy.allows(EngineNote::tensor_core) || policy.refuses(EngineNote::tensor_core)))
    return false;
  if (scope.purpose == Purpose::tuning) return true;
  if (strategy.when == When::if_large)
    return is_worth_comparing(region.head()) || policy.sizes() == Sizes::changing;
  return strategy.when != When::tuning;
}

Search::Next Search::solve(const Region& region, const Scope& scope, const Visitor& visit) {
  if (needs_engine(region.head().family())) return use_engine(region, scope, visit);
  if (isolation_of(region) == Isolation::repair) return use_glue(region, scope, visit);
  bool found = false;
  const Visitor note_and_visit = [&](Solution solution) {
    found = true;
    return visit(std::move(solution));
  };
  const bool splits =
      scope.open.has(StrategyId::split_after_head) && splits_at_once(region, engines_.policy());
  for (const auto& [id, strategy] : order) {
    const bool is_required = strategy != nullptr && strategy->when == When::required;
    if (splits && !is_required && id != StrategyId::split_after_head) continue;

    Next next = Next::go_on;
    if (strategy == nullptr) {
      if (id == StrategyId::engine) {
        next = use_engine(region, scope, note_and_visit);
      } else if (scope.open.has(id) && region.head().op->has_glue()) {
        next = use_glue(region, scope, note_and_visit);
      }
    } else if (is_required) {
      const BufferId first_new = buffers_.size();
      const Rewrites rewrites = proposals(*strategy, region, scope);
      if (!rewrites.empty()) return follow(rewrites.front(), first_new, scope, visit);
    } else if (scope.open.has(id) && (strategy->when != When::if_nothing_else || !found) &&
               is_tried(*strategy, region, scope)) {
      next = take(*strategy, region, scope, note_and_visit);
    }
    if (next == Next::stop) return next;
  }
  return Next::go_on;
}

Search::Next Search::take(const Strategy& strategy, const Region& region, Scope scope,
                          const Visitor& visit) {
  const BufferId first_new = buffers_.size();
  const Rewrites rewrites = proposals(strategy, region, scope);
  scope.open = strategy.then;
  for (const Rewrite& rewrite : rewrites) {
    if (follow(rewrite, first_new, scope, visit) == Next::stop) return Next::stop;
  }
  return Next::go_on;
}

Search::Next Search::use_engine(const Region& region, const Scope& scope, const Visitor& visit) {
  SearchPass pass = scope.pass;
  if (!scope.open.has(StrategyId::engine)) {
    if (!scope.open.has(StrategyId::precompiled_engine)) return Next::go_on;
    pass.engines = SearchPass::Engines::precompiled;
  }
  if (scope.is_hopeless(least_engine_time(region, card()))) return Next::go_on;
  EngineFinder::Answer answer = engines_.find(region, buffers_, pass, scope.top);
  if (!answer.plan) return reject(scope, answer.reason);
  return visit({{{region, std::move(answer.plan), scope.top, frequency_of(region)}}, {}});
}

Search::Next Search::use_glue(const Region& region, const Scope& scope, const Visitor& visit) {
  if (engines_.policy().forbids(Feature::glue)) return reject(scope, "the policy forbids glue");
  if (engines_.policy().forbids(Feature::runtime_compilation)) {
    return reject(scope, "glue needs run-time compilation, which the policy forbids");
  }
  return visit({{{region, std::nullopt, scope.top, frequency_of(region)}}, {}});
}

Search::Next Search::use_cublas(const Region& region, const Scope& scope, const Visitor& visit) {
  const Policy& policy = engines_.policy();
  if (suits_tensor_cores(region.head()) && policy.refuses(EngineNote::tensor_core))
    return reject(scope, "the policy refuses tensor cores");
  const CublasForm form = cublas_form(region).value();
  if (const Refusal reason = unfit_for_cublas(form, card())) return reject(scope, *reason);
  // Only a live card can say how much workspace its kernel wants, so a profile's route gives none.
  const std::size_t room =
      (policy.max_workspace() - scope.top) / workspace_alignment * workspace_alignment;
  const std::optional<std::size_t> bytes =
      engines_.target().handle() ? cublas_workspace(form, room) : 0;
  if (!bytes) return reject(scope, "cuBLASLt has no kernel for it");
  const CublasCall call{*bytes};
  return visit({{{region, std::nullopt, scope.top, frequency_of(region), call}}, {}});
}

Search::Next Search::multiply(Multiplier multiplier, const Region& region, const Scope& scope,
                              const Visitor& visit) {
  if (multiplier == Multiplier::cudnn) return solve(region, scope, visit);
  return multiplier == Multiplier::glue ? use_glue(region, scope, visit)
                                        : use_cublas(region, scope, visit);
}

Search::Next Search::follow(const Rewrite& rewrite, BufferId first_new, Scope scope,
                            const Visitor& visit) {
  if (rewrite.kind == RewriteKind::fallback) {
    scope.path += cat(scope.path.empty() ? "" : " > ", rewrite.name);
    if (engines_.policy().forbids(Feature::rewriting))
      return reject(scope, "the policy forbids rewriting");
  }
  if (const Refusal reason = objection_to(rewrite.multiplier, engines_.policy()))
    return reject(scope, *reason);
  double least = 0;
  for (const Region& region : rewrite.regions) least += least_time(region, card());
  if (scope.is_hopeless(least)) return Next::go_on;

  std::vector<BufferId> placed;
  for (const Region& region : rewrite.regions) {
    for (const TensorView& output : writes_of(region)) {
      if (output.buffer < first_new || output.role != Role::temporary ||
          std::count(placed.begin(), placed.end(), output.buffer) > 0) {
        continue;
      }
      placed.push_back(output.buffer);
      Buffer& buffer = buffers_[output.buffer];
      buffer.offset = scope.top;
      scope.top =
          std::min(scope.top + round_up(buffer.bytes, workspace_alignment), beyond_any_memory);
    }
  }
  if (scope.top > engines_.policy().max_workspace()) {
    return reject(scope, "its intermediates need more than the workspace cap");
  }

  // One region keeps its alternatives open: the first that multiplies. The others take their first.
  const auto open = std::find_if(rewrite.regions.begin(), rewrite.regions.end(),
                                 [](const Region& region) { return region.is_product(); });
  Solution before{{}, {{rewrite.name, rewrite.reason}}};
  Solution after;
  for (auto region = rewrite.regions.begin(); region != rewrite.regions.end(); ++region) {
    if (region == open) continue;
    Scope other = scope;
    if (!region->is_product()) {
      other.open = {StrategyId::glue, StrategyId::engine};
      other.path += cat(" (its ", title_of(*region), ")");
    }
    std::optional<Solution> part;
    if (region->is_product() && rewrite.multiplier != Multiplier::cudnn) {
      multiply(rewrite.multiplier, *region, other, [&](Solution only) {
        part = std::move(only);
        return Next::stop;
      });
    } else {
      part = solve_once(*region, other);
    }
    if (!part) return Next::go_on;
    scope.spent += estimated_time(part->steps, card());
    (region < open ? before : after).append(*part);
  }
  if (open == rewrite.regions.end()) return visit(std::move(before));
  return multiply(rewrite.multiplier, *open, scope, [&](const Solution& middle) {
    Solution whole = before;
    whole.append(middle);
    whole.append(after);
    return visit(std::move(whole));
  });
}

Search::Next Search::reject(const Scope& scope, const std::string& reason) {
  if (scope.purpose == Purpose::tuning) return Next::go_on;
  const std::string route = scope.path.empty() ? "as given" : scope.path;
  for (std::size_t i = current_; i < not_taken_.size(); ++i) {
    Report::Decision& earlier = not_taken_[i];
    if (earlier.reason != reason) continue;
    if (earlier.name.find(route) == std::string::npos) earlier.name += " | " + route;
    return Next::go_on;
  }
  not_taken_.push_back({cat(scope.subject, ": ", route), reason});
  return Next::go_on;
}

}  // namespace cudnnkit::detail
