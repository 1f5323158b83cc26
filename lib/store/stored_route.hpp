#pragma once

#include <cudnnkit/backend/target.hpp>
#include <string>

#include "choose/choices.hpp"
#include "glue/glue.hpp"
#include "graph/graph_data.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// A cuDNN step's engine. `plan_json` holds the kernel of one that compiles at run time.
struct StoredEngine {
  std::int64_t index = 0;
  std::vector<backend::KnobChoice> knobs;
  std::string plan_json;
  std::size_t room = 0;  // The bytes that the route leaves for its workspace.
};

// A route as plain data, with no cuDNN object in it.
struct StoredRoute {
  Route route;                                       // Its steps have no plans.
  std::vector<std::optional<StoredEngine>> engines;  // One for each step.
  std::string glue_identity;
  GlueCode glue;
  int revision = 0;  // The `current_revision` of the library that stored it.
};

StoredRoute to_stored(const Route& route, const GlueCode& glue);
// Gives each subgraph node its body, which is not stored. False if the graph has none that fits.
bool attach_subgraphs(Route& route, const GraphData& graph);
// Nothing if an engine can no longer be built, or if today's rules would not choose it: an entry
// may be older than the rule.
std::optional<Route> from_stored(const backend::Target& target, const StoredRoute& stored,
                                 const Policy& policy);

// The payload of format version 2, which doc/contributing/store-format.md describes.
std::string encode_route(const StoredRoute& stored);
// Nothing if the bytes are not such a payload.
std::optional<StoredRoute> decode_route(const std::string& bytes);

std::string encode_choice(Choice choice);
std::optional<Choice> decode_choice(const std::string& bytes);

// Whether a decoded route can be looked at without reading outside it.
bool holds_together(const StoredRoute& stored);

}  // namespace cudnnkit::detail
