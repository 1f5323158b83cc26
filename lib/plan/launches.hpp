#pragma once

#include "plan/route.hpp"

// Small steps cost little more than their launches, so those that are independent share one.
namespace cudnnkit::detail {

bool may_share_launch(const Step& step);

// Puts off each small pointwise step until something needs it, and joins those that then wait
// together. The route's memory must be assigned again.
void share_launches(Route& route);

// The regions of the launch that starts at this step. Empty if it is not the first of its launch.
std::vector<const Region*> launch_at(const std::vector<Step>& steps, std::size_t first);

// The kernel of a launch that glue runs.
GlueKernel glue_for(const std::vector<const Region*>& launch, Sizes sizes);
// That of each such launch among the steps.
std::vector<GlueKernel> glue_of(const std::vector<Step>& steps, Sizes sizes);

}  // namespace cudnnkit::detail
