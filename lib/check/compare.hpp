#pragma once

#include <vector>

#include "check/tensors.hpp"
#include "check/verdict.hpp"

namespace cudnnkit::detail {

// What an output should hold.
struct Expected {
  // Logical positions, one for each estimate. Empty if the estimates cover the whole tensor.
  std::vector<std::int64_t> positions;
  std::vector<Estimate> estimates;
};

// Holds the tensor to `limit` in relative L2 error, and each element to a bound that follows.
Verdict compare(const TestTensor& tensor, Expected expected, double limit,
                Values values = Values::usual);

}  // namespace cudnnkit::detail
