#pragma once

#include <cudnnkit/device_profile.hpp>
#include <optional>

namespace cudnnkit::detail {

// The built-in profile that CUDNNKIT_ROUTE_FOR names, if it is set. Throws invalid_problem for any
// other name.
std::optional<DeviceProfile> rehearsed_card();

}  // namespace cudnnkit::detail
