#include "choose/chooser.hpp"

#include <cmath>
#include <limits>

#include "backend/graph_state.hpp"
#include "choose/step_time.hpp"
#include "core/interruption.hpp"
#include "core/key.hpp"
#include "core/text.hpp"
#include "cublas/matmul.hpp"
#include "ops/subgraph.hpp"

namespace cudnnkit::detail {
namespace {

// The roofline is rough, so a candidate gives way only to one that is this many times faster.
constexpr double clearly_faster = 1.25;

// Why the policy keeps products away from this runner, if it does.
Refusal objection_to(Runner runner, const Policy& policy) {
  if (runner != Runner::cublas && runner != Runner::direct) return std::nullopt;
  if (policy.forbids(Feature::glue)) return "the policy forbids glue, so only cuDNN's kernels run";
  if (runner == Runner::cublas && policy.forbids(Feature::cublas))
    return "the policy forbids cuBLASLt";
  if (!policy.pinned().empty()) return "the policy pins an engine";
  return std::nullopt;
}

}  // namespace

std::vector<Candidate> Chooser::candidates(const Region& region, std::size_t top,
                                           const Listing& listing) {
  std::vector<Candidate> all;
  list_candidates({region, buffers_, card(), policy(), caching_}, top, listing,
                  [&](Candidate candidate) {
                    if (!candidate.obstacle && !objection_to(candidate.runner, policy()))
                      all.push_back(std::move(candidate));
                    return Next::go_on;
                  });
  return all;
}

Refusal Chooser::objection_to_glue(const Region& region) const {
  if (policy().forbids(Feature::glue)) return "the policy forbids glue";
  if (policy().forbids(Feature::runtime_compilation))
    return "glue needs run-time compilation, which the policy forbids";
  const Refusal symptom = engines_.failures_on(region).glue;
  return symptom ? "glue failed the self-check: " + *symptom : symptom;
}

Refusal Chooser::give_cublas(Step& step) const {
  if (suits_tensor_cores(step.region.head()) && policy().refuses(EngineNote::tensor_core))
    return "the policy refuses tensor cores";
  if (const Refusal symptom = engines_.failures_on(step.region).cublas)
    return "cuBLASLt failed the self-check: " + *symptom;
  const std::optional<CublasForm> form = cublas_form(step.region);
  if (!form) return "cuBLASLt does not take one of its pieces";
  if (Refusal reason = unfit_for_cublas(*form, card())) return reason;
  // Only a live card can say how much workspace its kernel wants, so a profile's route gives none.
  const std::size_t room =
      (policy().max_workspace() - step.scratch_offset) / workspace_alignment * workspace_alignment;
  const std::optional<std::size_t> bytes =
      engines_.target().handle() ? cublas_workspace(*form, room) : 0;
  if (!bytes) return "cuBLASLt has no kernel for it";
  const bool may_carry_over =
      policy().sizes() == Sizes::changing && policy().determinism() == Determinism::any;
  step.cublas =
      CublasCall{*bytes, may_carry_over ? CublasKernel::carried_over : CublasKernel::first_choice};
  return std::nullopt;
}

Refusal Chooser::give_runner(Step& step, Runner runner, Deviations deviations) {
  if (runner == Runner::cublas) return give_cublas(step);
  std::string no_glue;
  if (!is_engine(runner)) {
    Refusal reason = objection_to_glue(step.region);
    if (!reason || runner != Runner::glue_or_engine) return reason;
    no_glue = cat("for its ", title_of(step.region), ", ", *reason, ", and ");
  }
  const Latitude latitude{runner == Runner::precompiled_engine ? Latitude::Engines::precompiled
                                                               : Latitude::Engines::any,
                          deviations};
  EngineFinder::Answer answer = engines_.find(step.region, buffers_, latitude, step.scratch_offset);
  step.plan = std::move(answer.plan);
  return step.plan ? std::nullopt : Refusal(no_glue + answer.reason);
}

Chooser::Equipped Chooser::equip(Candidate candidate, Deviations deviations) {
  Interruptible::check();
  if (candidate.obstacle) return {std::nullopt, *candidate.obstacle};
  if (const Refusal reason = objection_to(candidate.runner, policy()))
    return {std::nullopt, *reason};
  std::vector<Step>& steps = candidate.solution.steps;
  // Products go first. They fail more often, and an engine for a copy may take long to compile.
  for (const bool products : {true, false}) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].plan || steps[i].region.is_product() != products) continue;
      if (const Refusal reason = give_runner(steps[i], candidate.runners[i], deviations))
        return {std::nullopt, *reason};
    }
  }
  return {std::move(candidate.solution)};
}

std::string Chooser::key_of(const Region& region, std::size_t top) const {
  const bool is_capped = policy().max_workspace() != Policy{}.max_workspace();
  Key key;
  key.add(detail::key_of(region), caching_, is_capped ? top : 0);
  if (const auto* const subgraph = region.head().as<Subgraph>())
    key.add(fingerprint_of(subgraph->body->recipe));
  for (const TensorView& view : reads_of(region))
    key.add(is_fixed(view.role), view.role == Role::literal ? buffers_[view.buffer].value : 0);
  return key.bytes();
}

std::optional<Solution> Chooser::first(const Region& region, std::size_t top) {
  const std::size_t since = not_taken_.size();
  const auto pass_over = [&](const std::string& name, const std::string& reason) {
    reject(subject_of(region, buffers_), since, {name, reason});
  };
  if (top > policy().max_workspace()) {
    pass_over("as given",
              cat("intermediates alone need ", bytes_text(top), ", over the workspace cap"));
    return std::nullopt;
  }
  const bool compares = region.is_product() && !is_cached(region) && is_worth_racing(region.head());
  const std::string key = compares ? key_of(region, top) : std::string();
  if (const auto known = first_paths_.find(key); known != first_paths_.end()) {
    for (Candidate& same : candidates(region, top, {Rows::all, nullptr, known->second})) {
      if (std::optional<Solution> solution = equip(std::move(same)).solution) return solution;
    }
  }

  // Where sizes change, another route for a new size would need new kernels.
  const double margin = policy().sizes() == Sizes::fixed ? clearly_faster : far_slower;
  std::optional<Solution> best;

  double best_time = std::numeric_limits<double>::infinity();
  double to_beat = best_time;
  const auto weigh = [&](Rows rows, Deviations deviations) {
    const auto visit = [&](Candidate candidate) {
      if (best && likely_time(candidate, card()) >= to_beat) return Next::go_on;
      const std::string name = candidate.solution.name;
      const std::string path = candidate.path;
      Equipped equipped = equip(std::move(candidate), deviations);
      if (!equipped.solution) {
        pass_over(name, equipped.reason);
        return Next::go_on;
      }
      const double time = compares ? likely_time(*equipped.solution, card()) : 0;
      if (time >= to_beat) return Next::go_on;
      if (best && best_time < far_slower * time)
        pass_over(best->name,
                  cat("estimated at ", std::round(best_time), " us, against ", std::round(time)));
      best = std::move(equipped.solution);

      best_time = time;
      to_beat = time / margin;
      if (compares && !path.empty()) first_paths_[key] = path;
      return compares ? Next::go_on : Next::stop;
    };
    list_candidates({region, buffers_, card(), policy(), caching_}, top,
                    {rows, compares ? &to_beat : nullptr}, visit);
  };
  weigh(Rows::usual, Deviations::refused);
  to_beat = best_time / far_slower;
  if (to_beat > 0) weigh(Rows::last_resorts, Deviations::refused);
  if (!best && may_resort_to_inexact(policy())) weigh(Rows::all, Deviations::last_resort);
  return best;
}

void Chooser::reject(const std::string& subject, std::size_t since,
                     const Report::Decision& candidate) {
  constexpr std::size_t longest_list = 240;
  for (std::size_t i = since; i < not_taken_.size(); ++i) {
    std::string& names = not_taken_[i].name;
    if (not_taken_[i].reason != candidate.reason) continue;
    const std::string more =
        names.size() < subject.size() + longest_list ? candidate.name : "others";
    if (names.find(more, subject.size()) == std::string::npos) names += " | " + more;
    return;
  }
  not_taken_.push_back({cat(subject, ": ", candidate.name), candidate.reason});
}

}  // namespace cudnnkit::detail
