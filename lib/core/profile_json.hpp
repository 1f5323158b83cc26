#pragma once

#include <cudnnkit/device_profile.hpp>
#include <string>

namespace cudnnkit::detail {

// The profile's JSON with the fields that only later versions of cuDNN write and require. They stay
// out of `DeviceProfile::json`, which is part of the keys of stored plans.
std::string json_for_cudnn(const DeviceProfile& profile);

}  // namespace cudnnkit::detail
