#include "choose/engine_finder.hpp"

#include <limits>

#include "driver/status.hpp"
#include "ops/conv.hpp"
#include "plan/to_backend.hpp"

namespace cudnnkit::detail {

Policy policy_for(const Region& region, Policy policy) {
  policy.precision(region.head().precision);
  if (region.head().determinism == Determinism::required) policy.determinism(Determinism::required);
  if (isolation_of(region) == Isolation::repaired_later) policy.allow(EngineNote::tensor_core);
  return policy;
}

bool may_resort_to_inexact(const Policy& policy) {
  return policy.allows(EngineNote::inexact) || !policy.pinned().empty() || !allows_glue(policy) ||
         policy.forbids(Feature::rewriting);
}

FailedRunners EngineFinder::failures_on(const Region& region) const {
  if (failures_.empty()) return {};
  const auto known = failures_.find(key_of(region));
  return known != failures_.end() ? known->second : FailedRunners{};
}

EngineRequest EngineFinder::request_for(const Region& region, const Latitude& latitude,
                                        std::size_t top) const {
  EngineRequest request{policy_for(region, policy_), Breadth::listed, reasons_, latitude.deviations,
                        cannot_load_kernels_};
  // A profile's engines have other numbers than those of the card that they failed on.
  if (target_.handle()) request.failures = failures_on(region).engines;
  if (latitude.engines == Latitude::Engines::precompiled || policy_.sizes() == Sizes::changing)
    request.policy.forbid(Feature::runtime_compilation);
  // A matmul's heuristics take many milliseconds, nearly all on engines that compile at run time.
  if (policy_.sizes() == Sizes::changing && region.head().kind() == OperationKind::matmul)
    request.breadth = Breadth::by_number;
  if (policy_.max_workspace() != std::numeric_limits<std::size_t>::max()) {
    request.policy.max_workspace(policy_.max_workspace() - top);
  }
  return request;
}

EngineFinder::Answer EngineFinder::find(const Region& region, const Buffers& buffers,
                                        const Latitude& latitude, std::size_t top) {
  if (auto reason = unfit_for_cudnn(region)) return {std::nullopt, std::move(*reason)};

  const EngineRequest request = request_for(region, latitude, top);
  const std::size_t cap = request.policy.max_workspace();
  Key key;
  key.add(key_of(region), latitude.deviations, Policy(request.policy).max_workspace(0),
          target_.handle().has_value(), target_.device_name());
  for (auto [each, end] = memory_->equal_range(key.bytes()); each != end; ++each) {
    const Remembered& known = each->second;
    const std::optional<backend::ExecutionPlan>& plan = known.answer.plan;
    // A lower cap changes nothing unless it rules out that very plan.
    if (cap > known.largest_cap || (plan ? plan->workspace_size() > cap : known.reasons < reasons_))
      continue;
    had_transient_failure_ = had_transient_failure_ || known.had_transient_failure;
    return known.answer;
  }

  Answer answer;
  std::size_t largest_cap = Policy{}.max_workspace();
  try {
    EngineSearch search(cudnn_graph_of(target_, region, buffers), request);
    answer.plan = search.next();
    if (search.was_capped()) largest_cap = cap;
    if (!answer.plan) answer.reason = search.refusals();
    if (answer.plan && isolation_of(region) == Isolation::repaired_later &&
        !facts_of(answer.plan->config()).has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE))
      answer = {std::nullopt, "its best engine has no tensor cores, and so needs no repair"};
    had_transient_failure_ = had_transient_failure_ || search.had_transient_failure();
    cannot_load_kernels_ = search.cannot_load_kernels();
  } catch (const Error& error) {
    // The problem is valid, so a builder that refuses it has only met a limit of cuDNN's.
    const bool refused = error.kind() == ErrorKind::invalid_problem;
    if (!refused && error.kind() != ErrorKind::library_call) throw;
    had_transient_failure_ =
        had_transient_failure_ || (!refused && !is_verdict(error.cudnn_status()));
    answer.reason = brief_reason(error);
  }
  memory_->emplace(key.bytes(), Remembered{answer, largest_cap, reasons_, had_transient_failure_});
  return answer;
}

EngineSearch EngineFinder::rivals(const Step& step, const Buffers& buffers,
                                  Latitude::Engines engines, Breadth breadth,
                                  std::optional<EngineSetting> only) const {
  EngineRequest request = request_for(step.region, {engines}, step.scratch_offset);
  request.breadth = breadth;
  request.only = std::move(only);
  // A faster engine is not worth a good part of a small card's memory, unless a cap grants it.
  constexpr std::size_t most_workspace = std::size_t{1} << 30;
  if (policy_.max_workspace() == Policy{}.max_workspace())
    request.policy.max_workspace(most_workspace);
  return {cudnn_graph_of(target_, step.region, buffers), request};
}

}  // namespace cudnnkit::detail
