#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/device_profile.hpp>
#include <string>
#include <vector>

namespace cudnnkit::detail {

// How a kernel of ours multiplies: with no tensor cores, or with a set of tensor_cores.cu.
enum class Instructions { scalar, volta, turing };
const std::vector<std::string>& names_of(Instructions);

// The best that the card has for operands of this type.
Instructions instructions_for(DataType operands, ComputeCapability card);

}  // namespace cudnnkit::detail
