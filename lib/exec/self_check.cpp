#include "exec/self_check.hpp"

#include <algorithm>

#include "backend/graph_state.hpp"
#include "backend/target_state.hpp"
#include "check/check_engine.hpp"
#include "core/interruption.hpp"
#include "core/key.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "exec/check_step.hpp"
#include "plan/case_of_region.hpp"

namespace cudnnkit::detail {
namespace {

using Outcome = Verdict::Outcome;

std::string step_text(const Report::Step& step) { return cat(step.operations, ": ", step.tensors); }

std::string warning_for(const Report::FailedEngine& failed) {
  return cat(
      name_of(failed.engine.operation), " engine ", failed.engine.index,
      " failed the self-check and was dropped for ", failed.step,
      ". What was seen: ", failed.symptom, ".",
      failed.case_line.empty() ? "" : cat(" To reproduce it: cudnnkit check ", failed.case_line));
}

}  // namespace

bool is_tested(ComputeCapability card, Version cudnn) {
  return sm_number(card) == 90 && cudnn.major == 9 && (cudnn.minor == 14 || cudnn.minor == 19);
}

namespace {

// In a rehearsal, both cards must have been tested.
bool is_tested(ComputeCapability live, const Policy& policy) {
  const std::optional<DeviceProfile>& other = policy.route_for();
  return detail::is_tested(live, cudnn_version()) &&
         (!other || detail::is_tested(other->compute_capability(), cudnn_version()));
}

}  // namespace

bool needs_self_check(const backend::ExecutionPlan& plan, const Policy& policy) {
  if (policy.self_check() != SelfCheck::where_untested)
    return policy.self_check() == SelfCheck::always;
  const GraphFacts graph = facts_of(plan.config().graph());
  const EngineFacts engine = facts_of(plan.config().engine());

  // The version of cuBLASLt is apart from that of cuDNN, and some have wrong kernels.
  return !is_tested(graph.card, policy) || engine.compiles_at_run_time() ||
         calls_cublas(graph, engine);
}

Extremes extremes_for(const backend::ExecutionPlan& plan, const Policy& policy) {
  const GraphFacts graph = facts_of(plan.config().graph());
  return asks_for_inexact(policy, graph.leader) || has_known_risk(graph, facts_of(plan.config()))
             ? Extremes::untried
             : Extremes::tried;
}

bool SelfChecker::is_due(const Step& step) const {
  if (step.checked == Checked::wanted) return policy_.self_check() != SelfCheck::never;
  if (step.checked != Checked::not_yet) return false;
  if (step.plan) return needs_self_check(*step.plan, policy_);
  if (policy_.self_check() != SelfCheck::where_untested)
    return policy_.self_check() == SelfCheck::always;
  return !is_tested(card_of(handle_).capability, policy_);
}

std::optional<Verdict> SelfChecker::verdict_on(const Step& step, const Buffers& buffers) {
  if (step.plan) return verdict_on_engine(step, buffers);
  const Node& head = step.region.head();
  Key key;
  key.add(card_of(handle_).name, step.runner(),
          policy_.route_for() ? policy_.route_for()->json() : "");
  // Where sizes change, a check for each would take far longer than planning does.
  if (policy_.sizes() == Sizes::fixed) {
    key.add(key_of(step.region));
  } else if (step.cublas) {
    key.add(head.inputs[0].type, step.region.result().type, step.region.nodes.size());
  } else {
    key.add(loader_.kernel_for(step.region).source);
  }
  if (std::optional<Verdict> known = verdicts_.find(key.bytes())) return known;
  std::optional<Verdict> verdict = check_step(step, buffers, handle_, allocator_, loader_);
  if (verdict) verdicts_.insert(key.bytes(), *verdict);
  return verdict;
}

std::optional<Verdict> SelfChecker::verdict_on_engine(const Step& step, const Buffers& buffers) {
  const backend::ExecutionPlan& plan = step.plan.value();
  const EngineFacts engine = facts_of(plan.config());
  EngineCheck check{handle_, step.region.head().precision, extremes_for(plan, policy_), allocator_};
  Key key;
  key.add(card_of(handle_).name, fingerprint_of(state_of(plan.config().graph()).recipe),
          engine.index, knobs_text(engine.knobs), check.precision, check.extremes);
  for (const TensorView& view : tensors_of(step.region)) {
    std::optional<double>& number = check.numbers.emplace_back();
    if (view.role == Role::literal) key.add(number.emplace(buffers[view.buffer].value));
  }
  if (std::optional<Verdict> known = verdicts_.find(key.bytes())) return known;
  std::optional<Verdict> verdict = check_engine(plan, check);
  if (verdict) verdicts_.insert(key.bytes(), *verdict);
  return verdict;
}

void SelfChecker::note_failure(const Step& step, const Report::Step& described,
                               const std::string& symptom) {
  FailedRunners& failed = failures_[key_of(step.region)];
  if (!step.plan) {
    if (std::exchange(step.cublas ? failed.cublas : failed.glue, symptom)) return;
    warnings_.push_back(cat(step.cublas ? "cuBLASLt" : "glue",
                            " failed the self-check and was dropped for ", step_text(described),
                            ". What was seen: ", symptom, "."));
    return;
  }
  const EngineId engine = described.engine.value();
  if (!failed.engines.emplace(engine.index, symptom).second) return;
  std::string line = case_line_of(step.region);
  if (!line.empty()) {
    line += case_keys_of(
        Policy().forbid(Feature::rewriting).forbid(Feature::glue).self_check(SelfCheck::never),
        engine);
  }
  failed_engines_.push_back({engine, step_text(described), symptom, std::move(line)});
  warnings_.push_back(warning_for(failed_engines_.back()));
}

bool SelfChecker::passes(Route& route) {
  // Each step is checked in a launch of its own.
  std::vector<Step> due;
  for (const Step& step : route.steps) {
    if (step.is_glue() && is_due(step) && !obstacle_to_checking(step.region))
      due.emplace_back(step).launch = StepLaunch::own;
  }
  loader_.compile_missing(due);
  bool all_pass = true;
  for (std::size_t i = 0; i < route.steps.size(); ++i) {
    Step& step = route.steps[i];
    Report::Step& described = route.report.steps[i];
    if (!is_due(step)) continue;
    Interruptible::check();
    const std::optional<Verdict> verdict = verdict_on(step, route.buffers);
    if (!verdict) {
      route.provisional = true;
      route.report.warnings.push_back(
          cat("the self-check of ", step_text(described), " was skipped, because ",
              is_capturing(handle_.stream()) ? "the stream is being captured"
                                             : "there is no memory for it",
              ". Compile again later to check it."));
    } else if (verdict->outcome == Outcome::failed) {
      note_failure(step, described, verdict->message);
      all_pass = false;
    } else if (verdict->outcome == Outcome::skipped) {
      step.checked = Checked::impossible;
      route.report.not_taken.push_back({"self-check of " + step_text(described), verdict->message});
    } else {
      step.checked = Checked::passed;
      described.self_checked = true;
    }
  }
  return all_pass;
}

Route SelfChecker::plan(const GraphData& graph, Race* race, Remedy remedy) {
  while (true) {
    Route route = plan_route(handle_, graph, policy_, race, failures_, remedy);
    if (!passes(route)) continue;
    route.report.failed_engines = failed_engines_;
    route.report.warnings.insert(route.report.warnings.end(), warnings_.begin(), warnings_.end());
    return route;
  }
}

}  // namespace cudnnkit::detail
