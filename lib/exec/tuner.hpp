#pragma once

#include <cudnnkit/allocator.hpp>
#include <memory>

#include "plan/planner.hpp"

namespace cudnnkit::detail {

// Times the routes and engines of each region that multiplies, within the budget of the policy's
// Tuning, and replaces a solution where another is clearly faster. Equal regions are timed once.
TuningOutcome tune(const TuningJob& job, const std::shared_ptr<Allocator>& allocator);

}  // namespace cudnnkit::detail
