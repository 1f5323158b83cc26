#pragma once

#include <vector>

#include "passes/passes.hpp"

namespace cudnnkit::detail {

// Where a result may be rounded before it has to be.
struct Rounding {
  // A 16-bit type in which it may be held; empty if it must keep the type of its arithmetic.
  std::optional<DataType> type;
  // Whether a product or a cast needs it in that type, so that nothing is gained by waiting.
  bool is_wanted = false;
};

// By buffer, for a graph whose types are not assigned yet. A result may be rounded if all its
// readers would round it alike. With Intermediates::narrow, so may the activations of a network.
std::vector<Rounding> roundings_of(const Ir& ir, const PassContext& context);

}  // namespace cudnnkit::detail
