#pragma once

#include "store/stored_route.hpp"

namespace cudnnkit::detail {

// Raise it whenever a kind of route that was stored turns out to be wrong, and say which kind in
// `is_superseded`. The rules for engines need no revision, since each load applies them.
inline constexpr int current_revision = 1;

// Whether an earlier release stored this route in a form that is wrong for some inputs.
bool is_superseded(const StoredRoute& stored, const GraphData& graph, const Policy& policy);

}  // namespace cudnnkit::detail
