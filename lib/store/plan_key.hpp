#pragma once

#include "backend/target_state.hpp"
#include "driver/versions.hpp"
#include "graph/graph_data.hpp"
#include "store/plan_store.hpp"
#include "store/stored_route.hpp"

namespace cudnnkit::detail {

// Everything that a plan depends on but the device's number, which may differ between processes.
std::string plan_key(const GraphData& graph, const Policy& policy, const Card& card,
                     const Stack& stack);
// The same as version 0.1 made it, if it could.
std::optional<std::string> format_1_plan_key(const GraphData& graph, const Policy& policy,
                                             const Card& card, const Stack& stack);

// The entry for a problem, in the newest format that the store has it in.
std::optional<StoredRoute> find_stored(const PlanStore& store, const GraphData& graph,
                                       const Policy& policy, const Card& card, const Stack& stack);

// The part of that key which is not the graph.
std::string setting_key(const Policy& policy, const Card& card, const Stack& stack);

}  // namespace cudnnkit::detail
