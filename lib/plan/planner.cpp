#include "plan/planner.hpp"

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "graph/lower.hpp"
#include "graph/refs.hpp"
#include "plan/assemble.hpp"
#include "plan/remedy.hpp"
#include "plan/tuner.hpp"
#include "seam/libraries.hpp"

namespace cudnnkit::detail {
namespace {

using backend::Target;

// Packed constants count toward the cap, so a plan that they push over it goes without them.
enum class Constants { packed_once, packed_each_run };

// The bytes of a product's three tensors; 0 for any other operation. An operand that repeats its
// elements is copied out in full, unless it repeats whole matrices.
std::size_t product_bytes(const Op& op) {
  if (!multiplies(op.what.kind)) return 0;
  const std::size_t batch_axes = is_conv(op.what.kind) ? 0 : op.output.dims.size() - 2;
  std::size_t bytes = 0;
  for (const Ref* ref : {&op.inputs[0], &op.inputs[1], &op.output}) {
    const auto elements = element_count(without_repeats(*ref, batch_axes).dims);
    bytes += static_cast<std::size_t>(elements) * size_of(ref->type);
  }
  return bytes;
}

// What no card could hold, with the remedy; empty if everything fits within the limit.
std::optional<std::string> too_large(const std::vector<Task>& tasks, const Buffers& buffers,
                                     const std::vector<std::size_t>& tops) {
  for (std::size_t t = 0; t < tasks.size(); ++t) {
    std::size_t bytes = tops[t];
    for_each_ref(tasks[t], [&](const Ref& ref) {
      if (is_bound(ref.role)) bytes = std::max(bytes, buffers[ref.buffer].bytes);
    });
    bytes = std::max(bytes, product_bytes(tasks[t].head()));
    if (bytes <= max_device_bytes) continue;
    return cat(subject_of(tasks[t], buffers),
               ": it needs more than 1 TiB at once, which no card has. Cut the problem into tiles, "
               "and run each");
  }
  return std::nullopt;
}

// One pass over a graph's tasks, for one card.
class Planning {
 public:
  Planning(const Target& target, const GraphData& graph, const Policy& policy, Reasons reasons,
           Constants constants)
      : engines_(target, policy, reasons), search_(engines_, buffers_) {
    Operations lowered = lower_to_operations(graph, policy);
    buffers_ = std::move(lowered.buffers);
    tasks_ = group_into_tasks(lowered.ops);
    tops_ = place_temporaries(tasks_, buffers_);
    if (constants == Constants::packed_once) return;
    for (Task& task : tasks_) {
      for_each_ref(task,
                   [](Ref& ref) { ref.role = ref.role == Role::constant ? Role::user : ref.role; });
    }
  }

  // False if some task has no solution.
  bool solve() {
    if ((failure_ = too_large(tasks_, buffers_, tops_))) {
      too_large_ = true;
      return false;
    }
    if (tasks_.size() > 1 && engines_.policy().forbids(Feature::rewriting)) {
      failure_ = cat("the graph, which takes ", tasks_.size(),
                     " steps while the policy forbids rewriting");
      return false;
    }
    for (std::size_t t = 0; t < tasks_.size(); ++t) {
      first_rejection_ = search_.not_taken().size();
      std::optional<Solution> solution = search_.first(tasks_[t], tops_[t]);
      if (!solution) {
        failure_ = subject_of(tasks_[t], buffers_);
        return false;
      }
      solutions_.push_back(std::move(*solution));
    }
    first_rejection_ = 0;
    return true;
  }

  // Keeps each step, with an engine of the live card in place of the profile's.
  bool move_to(EngineFinder& live) {
    Search search(live, buffers_);
    for (Solution& solution : solutions_) {
      Solution moved{{}, solution.rewrites};
      for (const Step& step : solution.steps) {
        std::optional<Solution> part = same_step_on(live, step);
        if (!part) {
          warnings_.push_back(cat(live.target().device_name(), " has no engine for the step ",
                                  title_of(step.task), ", so it takes a route of its own there"));
          part = search.first(step.task, step.scratch_offset);
        }
        if (!part) {
          failure_ = cat(subject_of(step.task, buffers_), " on ", live.target().device_name());
          return false;
        }
        moved.append(*part);
      }
      solution = std::move(moved);
    }
    return true;
  }

  void tune(EngineFinder& live, const std::shared_ptr<Allocator>& memory) {
    Tuner tuner(live, buffers_, memory, tasks_);
    for (std::size_t t = 0; t < tasks_.size(); ++t)
      tuner.improve(tasks_[t], tops_[t], solutions_[t]);
    warnings_.insert(warnings_.end(), tuner.warnings().begin(), tuner.warnings().end());
    outrun_ = tuner.outrun();
    left_untuned_ = tuner.lacked_memory();
  }

  Route route() const { return route_with(tasks_.size(), {}); }

  std::vector<Route> variations() {
    std::vector<Route> routes;
    for (std::size_t t = 0; t < tasks_.size(); ++t) {
      search_.each(tasks_[t], tops_[t], [&](const Solution& solution) {
        if (signature_of(solution) != signature_of(solutions_[t]))
          routes.push_back(route_with(t, solution));
        return Search::Next::go_on;
      });
    }
    return routes;
  }

  EngineFinder& engines() { return engines_; }

 private:
  std::optional<Solution> same_step_on(EngineFinder& live, Step step) const {
    if (!step.plan) return Solution{{step}, {}};
    Latitude latitude;
    if (!facts_of(step.plan->config()).compiles_at_run_time())
      latitude.engines = Latitude::Engines::precompiled;
    step.plan = live.find(step.task, buffers_, latitude, step.scratch_offset).plan;
    return step.plan ? std::optional(Solution{{step}, {}}) : std::nullopt;
  }

  // With task `replaced`, if there is one of that number, solved another way.
  Route route_with(std::size_t replaced, const Solution& replacement) const {
    Solution whole;
    for (std::size_t t = 0; !failure_ && t < solutions_.size(); ++t) {
      whole.append(t == replaced ? replacement : solutions_[t]);
    }
    Route route = assemble_route(std::move(whole), buffers_);
    const Target& target = engines_.target();
    Report& report = route.report;
    report.device = target.device_name();
    report.cudnn_version = cat(cudnn_version());
    report.not_taken.assign(
        search_.not_taken().begin() + static_cast<std::ptrdiff_t>(first_rejection_),
        search_.not_taken().end());
    report.not_taken.insert(report.not_taken.end(), outrun_.begin(), outrun_.end());
    report.warnings.insert(report.warnings.end(), warnings_.begin(), warnings_.end());
    if (const auto mismatch =
            stack_mismatch(target.device_name(), target.compute_capability(), loaded_stack())) {
      report.warnings.push_back(*mismatch);
    }
    if (failure_) report.failure = cat("no route for ", *failure_, ".");
    route.provisional = left_untuned_;
    route.too_large = too_large_;
    return route;
  }

  Buffers buffers_;
  EngineFinder engines_;
  Search search_;
  std::vector<Task> tasks_;
  std::vector<std::size_t> tops_;
  std::vector<Solution> solutions_;
  std::optional<std::string> failure_;
  std::size_t first_rejection_ = 0;  // On failure, only those of the task that failed are of use.
  std::vector<std::string> warnings_;
  std::vector<Report::Decision> outrun_;
  bool left_untuned_ = false;
  bool too_large_ = false;
};

struct Job {
  const Target& target;
  const GraphData& graph;
  std::shared_ptr<Allocator> tuning_memory;
  Reasons reasons = Reasons::brief;
};

Route attempt(const Job& job, const Policy& policy, Constants constants = Constants::packed_once) {
  const Target card = policy.route_for() ? Target(*policy.route_for()) : job.target;
  Planning planning(card, job.graph, policy, job.reasons, constants);
  EngineFinder other_card(job.target, policy, job.reasons);
  const bool live = job.target.handle().has_value();
  const bool moves = live && policy.route_for();
  if (planning.solve() && (!moves || planning.move_to(other_card)) && live && policy.tuning()) {
    planning.tune(moves ? other_card : planning.engines(), job.tuning_memory);
  }
  Route route = planning.route();
  if (planning.engines().disturbed() || other_card.disturbed()) {
    route.provisional = true;
    route.report.warnings.emplace_back(
        "cuDNN failed while planning, for a reason that may pass, so a better route may have been "
        "missed. This one is not kept: compile again to search again.");
  }
  if (route.report.workspace > policy.max_workspace() && constants == Constants::packed_once) {
    return attempt(job, policy, Constants::packed_each_run);
  }
  return route;
}

Route route_or_remedy(Job job, const Policy& policy) {
  Route route = attempt(job, policy);
  if (!route.report.failure || route.too_large) return route;

  // Reading cuDNN's log takes a process-wide lock, so it waits until the reasons are wanted.
  job.reasons = Reasons::from_cudnn_log;
  route = attempt(job, policy);
  if (route.report.failure) {
    job.reasons = Reasons::brief;
    *route.report.failure += " " + remedy_for(job.graph, policy, [&](const Policy& looser) {
                               return attempt(job, looser).report;
                             });
  }
  return route;
}

void require_result(const GraphData& graph) {
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<OutputNode>(node.what)) return;
  }
  if (graph.updated.empty()) invalid("the graph stores nothing. Call output or update on a value.");
}

}  // namespace

Route plan_route(const Target& target, const GraphData& graph, const Policy& policy,
                 std::shared_ptr<Allocator> tuning_memory) {
  require_result(graph);
  check_enumerator(policy.precision());
  Route route = route_or_remedy({target, graph, std::move(tuning_memory)}, policy);
  for (const Unloadable& library : unloadable_libraries()) {
    route.report.warnings.push_back("engines may be missing. " + fault_of(library));
  }
  return route;
}

std::vector<Route> every_route(const Target& target, const GraphData& graph, const Policy& policy) {
  require_result(graph);
  Planning planning(target, graph, policy, Reasons::brief, Constants::packed_once);
  std::vector<Route> routes = planning.solve() ? planning.variations() : std::vector<Route>{};
  routes.insert(routes.begin(), planning.route());
  return routes;
}

}  // namespace cudnnkit::detail
