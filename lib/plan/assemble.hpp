#pragma once

#include "plan/route.hpp"

namespace cudnnkit::detail {

// The route made of these steps: only the buffers that they or the caller use, each with a name and
// a place of its own, and the report's steps.
Route assemble_route(Solution solution, const Buffers& buffers, const Policy& policy);

Report::Step describe(const Step& step, const Buffers& buffers);

}  // namespace cudnnkit::detail
