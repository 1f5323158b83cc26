#include "core/key.hpp"

#include "core/access.hpp"
#include "core/names.hpp"

namespace cudnnkit::detail {

void Key::put(const std::string& text) {
  put(text.size());
  bytes_ += text;
}

void Key::put(const Dims& dims) {
  bytes_ += static_cast<char>(dims.size());
  bytes_.append(reinterpret_cast<const char*>(dims.begin()), dims.size() * sizeof(std::int64_t));
}

void Key::put(const Conv& conv) {
  add(conv.padding(), conv.post_padding(), conv.stride(), conv.dilation(), conv.groups(),
      conv.mode());
}

void Key::put(const Policy& policy) {
  add(policy.precision(), policy.determinism(), policy.max_workspace());
  for (const Feature feature : {Feature::runtime_compilation, Feature::glue, Feature::rewriting}) {
    put(policy.forbids(feature));
  }
  for (const auto* engines : {&policy.banned(), &policy.pinned()}) {
    put(engines->size());
    for (const EngineId& engine : *engines) add(engine.operation, engine.index);
  }
  add(policy.route_for().has_value(), policy.tuning().has_value());
  if (policy.route_for()) put(policy.route_for()->json());
  if (policy.tuning()) put(policy.tuning()->budget.count());
  // Settings that store format 1 lacks add nothing at their defaults, so its entries are still
  // found.
  if (policy.intermediates() != Intermediates::wide) put(name_of(policy.intermediates()));
  if (policy.sizes() != Sizes::fixed) put(name_of(policy.sizes()));
  if (policy.launching() != Launching::each_step) put(name_of(policy.launching()));
  if (policy.self_check() != SelfCheck::where_untested) put(name_of(policy.self_check()));
  if (policy.non_finite() != NonFinite::ignored) put(name_of(policy.non_finite()));
  // A one-call function makes a key on each call, and must not allocate.
  for (std::size_t i = 0; i < names_of(EngineNote{}).size(); ++i) {
    const auto note = static_cast<EngineNote>(i);
    if (Access::was_refused(policy, note)) put(name_of(note));
    if (policy.allows(note)) add(std::string("allow"), name_of(note));
  }
  if (policy.forbids(Feature::cublas)) put(std::string("no cuBLASLt"));
}

}  // namespace cudnnkit::detail
