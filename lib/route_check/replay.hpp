#pragma once

#include <string>

#include "check/tensors.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// Carries out the route's steps on tensors in host memory, with the reference's arithmetic.
// Returns the first thing found that would go wrong on a GPU; empty if nothing.
std::string replay(const Route& route, const TestTensors& tensors);

}  // namespace cudnnkit::detail
