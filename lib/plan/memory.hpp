#pragma once

#include <vector>

#include "plan/route.hpp"

namespace cudnnkit::detail {

// Gives the temporaries that pass between regions provisional offsets, and returns the end of the
// memory in use during each region. The search stacks its own needs above that, and so knows that
// what it chooses can keep a workspace cap.
std::vector<std::size_t> reserve_temporaries(const std::vector<Region>& regions, Buffers& buffers);

// The last pass, when every engine's workspace is known. It sets the offsets and the route's
// totals. It needs more memory than the provisional offsets do only so that steps can share
// launches, and then keeps within the cap.
void assign_memory(Route& route, std::size_t cap);

// The end of the workspace that the steps use.
std::size_t workspace_of(const std::vector<Step>& steps, const Buffers& buffers);

}  // namespace cudnnkit::detail
