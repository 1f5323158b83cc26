#include "plan/search.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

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

// The passes to search with, in turn.
std::vector<SearchPass> search_passes_for(const Region& region, ComputeCapability card) {
  SearchPass last;
  last.deviations = Deviations::last_resort;
  if (!region.is_product()) return {SearchPass{}, last};
  std::vector<SearchPass> passes;
  // Before Ampere compilation is slow, but not so slow as giving up tensor cores on a large
  // problem.
  // A batch, as a convolution, takes a launch for each matrix, which is worse still.
  const Node& head = region.head();
  const Dims& dims = head.result().dims;
  const bool is_batch =
      head.kind() == OperationKind::matmul && is_half(head.inputs[0].type) && is_large(head) &&
      element_count(sublist(without_repeats(head.inputs[1]).dims, 0, dims.size() - 2)) >= 4;
  if (before_ampere(card) && !is_batch) {
    passes.push_back(
        {SearchPass::Engines::precompiled, SlowEngines::refused, Widening::unless_large});
  }
  if (is_large(region.head())) passes.push_back({SearchPass::Engines::any, SlowEngines::refused});
  passes.emplace_back();
  passes.push_back(last);
  return passes;
}

// With changing sizes a fused matmul seldom has an engine, and asking for one takes milliseconds.
bool splits_at_once(const Region& region, const Policy& policy) {
  return policy.sizes() == Sizes::changing && region.head().kind() == OperationKind::matmul &&
         !is_unfused(region) && !policy.forbids(Feature::rewriting) &&
         !policy.forbids(Feature::glue) && policy.max_workspace() == Policy{}.max_workspace();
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
  for (const SearchPass& pass : search_passes_for(region, engines_.target().compute_capability())) {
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

std::optional<Solution> Search::solve_once(const Region& region, const Scope& scope) {
  std::optional<Solution> found;
  solve(region, scope, [&](Solution solution) {
    found = std::move(solution);
    return Next::stop;
  });
  return found;
}

Rewrites Search::proposals(const Strategy& strategy, const Region& region, const Scope& scope) {
  return strategy.propose({region, buffers_, engines_.target().compute_capability(),
                           engines_.policy().intermediates(), caching_, scope.pass.widening});
}

Search::Next Search::solve(const Region& region, const Scope& scope, const Visitor& visit) {
  if (needs_engine(region.head().family())) return use_engine(region, scope, visit);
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
      next = id == StrategyId::glue ? use_glue(region, scope, note_and_visit)
                                    : use_engine(region, scope, note_and_visit);
    } else if (is_required) {
      const BufferId first_new = buffers_.size();
      const Rewrites rewrites = proposals(*strategy, region, scope);
      if (!rewrites.empty()) return follow(rewrites.front(), first_new, scope, visit);
    } else if (scope.open.has(id) && (strategy->when != When::if_nothing_else || !found) &&
               (strategy->when != When::tuning || scope.purpose == Purpose::tuning)) {
      next = take(*strategy, region, scope, note_and_visit);
    }
    if (next == Next::stop) return next;
  }
  return Next::go_on;
}

Search::Next Search::take(const Strategy& strategy, const Region& region, Scope scope,
                          const Visitor& visit) {
  scope.open = strategy.then;
  const BufferId first_new = buffers_.size();
  for (const Rewrite& rewrite : proposals(strategy, region, scope)) {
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
  EngineFinder::Answer answer = engines_.find(region, buffers_, pass, scope.top);
  if (!answer.plan) return reject(scope, answer.reason);
  return visit({{{region, std::move(answer.plan), scope.top, frequency_of(region)}}, {}});
}

Search::Next Search::use_glue(const Region& region, const Scope& scope, const Visitor& visit) {
  if (!scope.open.has(StrategyId::glue) || !region.head().op->has_glue()) return Next::go_on;
  if (engines_.policy().forbids(Feature::glue)) return reject(scope, "the policy forbids glue");
  if (engines_.policy().forbids(Feature::runtime_compilation)) {
    return reject(scope, "glue needs run-time compilation, which the policy forbids");
  }
  return visit({{{region, std::nullopt, scope.top, frequency_of(region)}}, {}});
}

Search::Next Search::follow(const Rewrite& rewrite, BufferId first_new, Scope scope,
                            const Visitor& visit) {
  if (rewrite.kind == RewriteKind::fallback) {
    scope.path += cat(scope.path.empty() ? "" : " > ", rewrite.name);
    if (engines_.policy().forbids(Feature::rewriting))
      return reject(scope, "the policy forbids rewriting");
  }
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
    const std::optional<Solution> part = solve_once(*region, other);
    if (!part) return Next::go_on;
    (region < open ? before : after).append(*part);
  }
  if (open == rewrite.regions.end()) return visit(std::move(before));
  return solve(*open, scope, [&](const Solution& middle) {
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
