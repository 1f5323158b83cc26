#include "runtime/executable.hpp"

#include "backend/tensor_memory.hpp"
#include "backend/tensor_state.hpp"
#include "core/text.hpp"
#include "runtime/non_finite.hpp"

namespace cudnnkit::detail {
namespace {

PlanTensor::Use use_of(const GraphData& graph, const GraphValue& value) {
  using Use = PlanTensor::Use;
  if (value.kind == ValueKind::scalar) return Use::scalar;
  if (value.kind == ValueKind::output) return Use::output;
  if (value.view.role == Role::constant) return Use::constant;
  return graph.updated.count(value.view.buffer) > 0 ? Use::updated : Use::input;
}

}  // namespace

Executable::Executable(std::shared_ptr<const Program> program, const GraphData& graph,
                       const Policy& policy, std::optional<std::size_t> refused_bytes)
    : program_(std::move(program)),
      report_(program_->route.report),
      provisional_(program_->route.provisional || refused_bytes),
      non_finite_(non_finite_for(policy)),
      launching_(non_finite_ == NonFinite::located ? Launching::each_step : policy.launching()),
      derivations_(program_->route, graph),
      slot_of_value_(graph.values.size()) {
  if (report_.failure) return;
  if (!derivations_.folds.empty()) {
    graph_ = graph;
    policy_ = policy;
    // What a callback refers to may be gone by the time of a later compile.
    if (policy.tuning()) policy_.tune({policy.tuning()->budget, {}});
  }
  if (refused_bytes) {
    report_.warnings.push_back(cat("the preferred route needs ", bytes_text(*refused_bytes),
                                   ", which could not be allocated, so this one may be slower. "
                                   "Compile again when there is more memory."));
  }
  const Buffers& buffers = program_->route.buffers;
  for (BufferId id = 0; id < buffers.size(); ++id) {
    if (!is_bound(buffers[id].role)) continue;
    const GraphValue& value = graph.values.at(buffers[id].binding);
    const TensorView& view = value.view;
    slot_of_value_[view.buffer] = slot_of_name_[buffers[id].name] = slots_.size();
    slots_.push_back({{buffers[id].name, use_of(graph, value), view.type, view.dims, view.strides,
                       buffers[id].bytes, view.buffer_alignment},
                      id});
  }
  for (const ScalarRule& rule : graph.scalar_rules)
    slots_[slot_of_value_[rule.scalar].value()].rules.push_back(rule);
  for (const auto& [tensor, value] : graph.tensors) {
    const std::size_t slot = slot_of_value_[value].value();
    slot_of_tensor_.try_emplace(identity_of(tensor), tensor, slot);
    slots_[slot].has_known_extent = has_known_extent(tensor);
  }
}

std::optional<std::size_t> Executable::slot_of_tensor(const void* descriptor) const {
  const auto found = slot_of_tensor_.find(descriptor);
  return found != slot_of_tensor_.end() ? std::optional(found->second.second) : std::nullopt;
}

std::optional<std::size_t> Executable::slot_named(const std::string& name) const {
  const auto found = slot_of_name_.find(name);
  return found != slot_of_name_.end() ? std::optional(found->second) : std::nullopt;
}

std::shared_ptr<Executable> Executable::without_folds(ContextState& state,
                                                      const std::set<BufferId>& products) {
  if (products.empty()) return nullptr;
  const std::lock_guard lock(variants_mutex_);
  if (const auto known = variants_.find(products); known != variants_.end()) return known->second;
  GraphData graph = graph_.value();
  graph.unfolded.insert(products.begin(), products.end());
  std::shared_ptr<Executable> variant = compile_on(state, graph, policy_);
  if (variant->report().failure) {
    fail(ErrorKind::no_route,
         "the plan folds scales into f16 weights, which is safe only for constants that Plan::load "
         "has checked and found to fit. Without that, there is ",
         variant->report().text());
  }
  return variants_[products] = std::move(variant);
}

}  // namespace cudnnkit::detail
