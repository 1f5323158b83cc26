#include "plan/search.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"

namespace cudnnkit::detail {

void Solution::append(const Solution& part) {
  steps.insert(steps.end(), part.steps.begin(), part.steps.end());
  rewrites.insert(rewrites.end(), part.rewrites.begin(), part.rewrites.end());
}

std::string signature_of(const Solution& solution) {
  Key key;
  for (const Step& step : solution.steps) key.add(key_of(step.task), step.plan.has_value());
  return key.bytes();
}

std::string subject_of(const Task& task, const Buffers& buffers) {
  std::vector<std::string> inputs;
  for (const Ref& input : task.head().inputs) {
    inputs.push_back(cat(buffers[input.buffer].name, " ", input.type, without_repeats(input).dims));
  }
  return cat(title_of(task), " of ", join(inputs));
}

std::optional<Solution> Search::first(const Task& task, std::size_t top) {
  current_ = not_taken_.size();
  const std::string subject = subject_of(task, buffers_);
  for (const Latitude& latitude : latitudes_for(task, engines_.target().compute_capability())) {
    const Scope scope{top, Ways::all(), latitude, Purpose::choosing, subject, {}};
    if (top > engines_.policy().max_workspace()) {
      reject(scope, cat("intermediates alone need ", bytes_text(top), ", over the workspace cap"));
      break;
    }
    if (auto solution = solve_once(task, scope)) return solution;
  }
  return std::nullopt;
}

void Search::each(const Task& task, std::size_t top, const Visitor& visit) {
  solve(task, {top, Ways::all(), Latitude{}, Purpose::tuning, {}, {}}, visit);
}

std::optional<Solution> Search::solve_once(const Task& task, const Scope& scope) {
  std::optional<Solution> found;
  solve(task, scope, [&](Solution solution) {
    found = std::move(solution);
    return Next::stop;
  });
  return found;
}

Search::Next Search::solve(const Task& task, const Scope& scope, const Visitor& visit) {
  const BufferId first_new = buffers_.size();
  if (const auto rewrite =
          required_rewrite(task, engines_.target().compute_capability(), buffers_)) {
    return follow(*rewrite, first_new, scope, visit);
  }
  bool found = false;
  const Visitor note_and_visit = [&](Solution solution) {
    found = true;
    return visit(std::move(solution));
  };
  for (const Option& option : options_for(task)) {
    if (option.occasion == Occasion::when_tuning && scope.purpose != Purpose::tuning) continue;
    if (option.occasion == Occasion::if_nothing_else && found) continue;
    if (take(option, task, scope, note_and_visit) == Next::stop) return Next::stop;
  }
  return Next::go_on;
}

Search::Next Search::take(const Option& option, const Task& task, const Scope& scope,
                          const Visitor& visit) {
  if (option.way == Way::engine) return use_engine(task, scope, visit);
  if (!scope.ways.has(option.way)) return Next::go_on;
  if (option.way == Way::glue) return use_glue(task, scope, visit);
  Scope inner = scope;
  inner.ways = option.then;
  const BufferId first_new = buffers_.size();
  for (const Rewrite& rewrite : rewrites_for(
           option.way, task, engines_.target().compute_capability(), scope.latitude, buffers_)) {
    if (follow(rewrite, first_new, inner, visit) == Next::stop) return Next::stop;
  }
  return Next::go_on;
}

Search::Next Search::use_engine(const Task& task, const Scope& scope, const Visitor& visit) {
  Latitude latitude = scope.latitude;
  if (!scope.ways.has(Way::engine)) {
    if (!scope.ways.has(Way::precompiled_engine)) return Next::go_on;
    latitude.engines = Latitude::Engines::precompiled;
  }
  EngineFinder::Answer answer = engines_.find(task, buffers_, latitude, scope.top);
  if (!answer.plan) return reject(scope, answer.reason);
  return visit({{{task, std::move(answer.plan), scope.top}}, {}});
}

Search::Next Search::use_glue(const Task& task, const Scope& scope, const Visitor& visit) {
  if (engines_.policy().forbids(Feature::glue)) return reject(scope, "the policy forbids glue");
  if (engines_.policy().forbids(Feature::runtime_compilation)) {
    return reject(scope, "glue needs run-time compilation, which the policy forbids");
  }
  return visit({{{task, std::nullopt, scope.top}}, {}});
}

Search::Next Search::follow(const Rewrite& rewrite, BufferId first_new, Scope scope,
                            const Visitor& visit) {
  if (rewrite.depth == Depth::fallback) {
    scope.path += cat(scope.path.empty() ? "" : " > ", rewrite.name);
    if (engines_.policy().forbids(Feature::rewriting))
      return reject(scope, "the policy forbids rewriting");
  }
  std::vector<BufferId> placed;
  for (const Task& task : rewrite.tasks) {
    for (const Ref& output : writes_of(task)) {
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

  // One task keeps its alternatives open: the first that multiplies. The others take their first.
  const auto open = std::find_if(rewrite.tasks.begin(), rewrite.tasks.end(),
                                 [](const Task& task) { return multiplies(task.kind()); });
  Solution before{{}, {{rewrite.name, rewrite.reason}}};
  Solution after;
  for (auto task = rewrite.tasks.begin(); task != rewrite.tasks.end(); ++task) {
    if (task == open) continue;
    Scope other = scope;
    if (!multiplies(task->kind())) {
      other.ways = {Way::glue, Way::engine};
      other.path += cat(" (its ", title_of(*task), ")");
    }
    const std::optional<Solution> part = solve_once(*task, other);
    if (!part) return Next::go_on;
    (task < open ? before : after).append(*part);
  }
  if (open == rewrite.tasks.end()) return visit(std::move(before));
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
