#pragma once

#include <cudnnkit/context.hpp>

#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "exec/self_check.hpp"
#include "runtime/rehearsal.hpp"
#include "support/variable.hpp"

// For GPU tests whose expectations depend on the card, which Meson's setups can have rehearsed.
namespace cudnnkit::test {

// The card that a Context plans for.
inline ComputeCapability planned_card() {
  const std::optional<DeviceProfile> rehearsed = detail::rehearsed_card();
  return rehearsed ? rehearsed->compute_capability() : detail::current_card().capability;
}

inline bool plans_for_a_tested_card() {
  return detail::is_tested(planned_card(), detail::cudnn_version()) &&
         detail::is_tested(detail::current_card().capability, detail::cudnn_version());
}

// For what only the live card can do, such as run an engine of its own by number.
inline Context unrehearsed_context(const ContextOptions& options = {}) {
  const Variable none("CUDNNKIT_ROUTE_FOR", std::nullopt);
  return Context(options);
}

// None, unless this cuDNN has dropped the card that is rehearsed.
inline std::vector<std::string> unavoidable_warnings() {
  const std::optional<DeviceProfile> card = detail::rehearsed_card();
  if (!card) return {};
  const std::optional<std::string> mismatch = detail::stack_mismatch(
      card->device_name(), card->compute_capability(), detail::loaded_stack());
  return mismatch ? std::vector{*mismatch} : std::vector<std::string>{};
}

}  // namespace cudnnkit::test
