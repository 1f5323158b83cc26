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

// The struct of tensor_cores.cu for a kernel's type `Data`. Not for Instructions::scalar.
inline const char* mma_of(Instructions instructions) {
  return instructions == Instructions::volta ? "Volta<Data>" : "Turing<Data>";
}

}  // namespace cudnnkit::detail
