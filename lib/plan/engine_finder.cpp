#include "plan/engine_finder.hpp"

#include <limits>

#include "core/types.hpp"
#include "driver/status.hpp"
#include "ops/conv.hpp"
#include "plan/estimate.hpp"
#include "plan/to_backend.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// Timed on Hopper, the first choice of heuristic B is better than that of A for these convolutions.
// It is worse for groups, and far worse for a true-f32 data gradient.
bool suits_heuristic_b(const Region& region) {
  const Node& node = region.head();
  const auto* const conv = node.as<Convolution>();
  if (conv == nullptr || conv->direction == OperationKind::dgrad || conv->geometry.groups() > 1 ||
      !is_large(node))
    return false;
  if (is_half(node.inputs[0].type)) return is_unfused(region);
  if (node.inputs[0].type != f32 || node.precision != Precision::exact) return false;
  const Dims& w = conv_tensors(node).w.dims;
  const bool is_one_tap = element_count(w) == w[0] * w[1];
  return conv->direction == OperationKind::wgrad ? !is_one_tap : is_one_tap;
}

// cuDNN's one engine for this compiles at run time, and is slower than widening the operands.
bool is_wide_wgrad(const Node& node) {
  return node.kind() == OperationKind::wgrad && node.inputs[0].type != node.result().type;
}

}  // namespace

Policy policy_for(const Region& region, Policy policy) {
  policy.precision(region.head().precision);
  if (region.head().determinism == Determinism::required) policy.determinism(Determinism::required);
  if (isolation_of(region) == Isolation::repaired_later) policy.allow(EngineNote::tensor_core);
  return policy;
}

bool may_resort_to_inexact(const Policy& policy) {
  return policy.allows(EngineNote::inexact) || !policy.pinned().empty() ||
         policy.forbids(Feature::glue) || policy.forbids(Feature::runtime_compilation) ||
         policy.forbids(Feature::rewriting);
}

EngineRequest EngineFinder::request_for(const Region& region, const SearchPass& pass,
                                        std::size_t top) const {
  EngineRequest request{policy_for(region, policy_), pass.slow_engines, Breadth::quick, reasons_};
  request.deviations = pass.deviations;
  request.cannot_load_kernels = cannot_load_kernels_;
  if (!failures_.empty() && target_.handle()) {
    if (const auto known = failures_.find(key_of(region)); known != failures_.end())
      request.failures = known->second;
  }
  if (const ComputeCapability card = target_.compute_capability(); !before_ampere(card)) {
    // Heuristic B leaks a little memory each time, which would add up over endless new sizes.
    if (policy_.sizes() == Sizes::fixed && suits_heuristic_b(region))
      request.first_heuristic = backend::HeuristicMode::b;
    if (const std::optional<Method> transform = preferred_transform(region, card);
        transform && policy_.allows(note_of(*transform))) {
      request.preferred_note =
          transform == Method::fft ? CUDNN_NUMERICAL_NOTE_FFT : CUDNN_NUMERICAL_NOTE_WINOGRAD;
    }
  }
  if (pass.engines == SearchPass::Engines::precompiled || policy_.sizes() == Sizes::changing)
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
                                        const SearchPass& pass, std::size_t top) {
  if (auto reason = unfit_for_cudnn(region)) return {std::nullopt, std::move(*reason)};
  if (pass.deviations == Deviations::refused && is_wide_wgrad(region.head())) {
    return {
        std::nullopt,
        "the engine for an f32 weight gradient of 16-bit operands is slower than widening them"};
  }
  const EngineRequest request = request_for(region, pass, top);
  const std::size_t cap = request.policy.max_workspace();
  Key key;
  key.add(key_of(region), pass.slow_engines, pass.deviations,
          Policy(request.policy).max_workspace(0), target_.handle().has_value(),
          target_.device_name());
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

EngineSearch EngineFinder::rivals(const Step& step) const {
  EngineRequest request = request_for(step.region, {}, step.scratch_offset);
  request.breadth = Breadth::tuning;
  return {step.plan.value().config().graph(), request};
}

}  // namespace cudnnkit::detail
