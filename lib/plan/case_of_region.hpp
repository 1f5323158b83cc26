#pragma once

#include <cudnnkit/policy.hpp>
#include <optional>
#include <string>

#include "ir/region.hpp"

namespace cudnnkit::detail {

// The case line that states a cuDNN step, with its types, strides and alignments. Empty if the
// grammar has no words for it.
std::string case_line_of(const Region& region);

// The keys that carry a policy's choice of routes over to such a line, each after a space. The line
// has its own precision. An `engine` takes the place of the policy's pins.
std::string case_keys_of(const Policy& policy, std::optional<EngineId> engine = std::nullopt);

}  // namespace cudnnkit::detail
