#include "plan/engine_finder.hpp"

#include <limits>

#include "plan/to_backend.hpp"
#include "seam/status.hpp"

namespace cudnnkit::detail {
namespace {

// Heuristic A often picks a poor tile for a true-f32 1x1 convolution, where B picks the best.
bool is_large_f32_product(const Op& op) {
  if (op.what.kind != OperationKind::conv || op.what.conv.groups() != 1) return false;
  const Ref& filter = op.inputs[1];
  return filter.type == f32 && op.precision == Precision::exact &&
         element_count(filter.dims) == filter.dims[0] * filter.dims[1] &&
         multiply_adds(op) > large_multiply_adds;
}

}  // namespace

Policy policy_for(const Task& task, Policy policy) {
  policy.precision(task.head().precision);
  if (task.head().determinism == Determinism::required) policy.determinism(Determinism::required);
  return policy;
}

EngineRequest EngineFinder::request_for(const Task& task, const Latitude& latitude,
                                        std::size_t top) const {
  EngineRequest request{policy_for(task, policy_), latitude.catch_all, Breadth::quick, reasons_};
  request.deviations = latitude.deviations;
  request.cannot_load_kernels = cannot_load_kernels_;
  if (!before_ampere(target_.compute_capability()) && is_large_f32_product(task.head()))
    request.first_heuristic = backend::HeuristicMode::b;
  if (latitude.engines == Latitude::Engines::precompiled)
    request.policy.forbid(Feature::runtime_compilation);
  if (policy_.max_workspace() != std::numeric_limits<std::size_t>::max()) {
    request.policy.max_workspace(policy_.max_workspace() - top);
  }
  return request;
}

EngineFinder::Answer EngineFinder::find(const Task& task, const Buffers& buffers,
                                        const Latitude& latitude, std::size_t top) {
  if (auto reason = unfit_for_cudnn(task)) return {std::nullopt, std::move(*reason)};
  const EngineRequest request = request_for(task, latitude, top);
  Key key;
  key.add(key_of(task), latitude.engines, latitude.catch_all, latitude.deviations,
          request.policy.max_workspace());
  if (const auto known = answers_.find(key.bytes()); known != answers_.end()) return known->second;

  Answer answer;
  try {
    EngineSearch search(cudnn_graph_of(target_, task, buffers), request);
    answer.plan = search.next();
    if (!answer.plan) answer.reason = search.refusals();
    disturbed_ = disturbed_ || search.disturbed();
    cannot_load_kernels_ = search.cannot_load_kernels();
  } catch (const Error& error) {
    // The problem is valid, so a builder that refuses it has only met a limit of cuDNN's.
    const bool refused = error.kind() == ErrorKind::invalid_problem;
    if (!refused && error.kind() != ErrorKind::library_call) throw;
    disturbed_ = disturbed_ || (!refused && !is_verdict(error.cudnn_status()));
    answer.reason = brief_reason(error);
  }
  return answers_[key.bytes()] = answer;
}

EngineSearch EngineFinder::rivals(const Step& step) const {
  EngineRequest request = request_for(step.task, {}, step.scratch_offset);
  request.breadth = Breadth::tuning;
  return {step.plan.value().config().graph(), request};
}

}  // namespace cudnnkit::detail
