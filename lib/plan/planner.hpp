#pragma once

#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/policy.hpp>
#include <functional>
#include <vector>

#include "graph/graph_data.hpp"
#include "plan/search.hpp"

namespace cudnnkit::detail {

// The first solution of each region, for a tuner to replace with faster ones.
struct TuningJob {
  EngineFinder& engines;  // For the live card.
  Buffers& buffers;
  Caching caching;
  const std::vector<Region>& regions;
  const std::vector<std::size_t>&
      tops;  // The workspace that intermediates hold during each region.
  std::vector<Solution>& solutions;
};

struct TuningOutcome {
  std::vector<std::string> warnings;
  std::vector<Report::Decision> slower_candidates;  // The routes that lost, with their times.
  bool was_cut_short = false;                       // By a lack of memory, or by a capture.
};

// Planning runs nothing, so whoever has a live card supplies this.
using Tune = std::function<TuningOutcome(const TuningJob&)>;

// Whether a report of no route says which change would give one. Finding that takes more searches.
enum class Remedy { wanted, unwanted };

// The route for a live card or a profile. Compiles no glue.
Route plan_route(const backend::Target& target, const GraphData& graph, const Policy& policy,
                 const Tune& tune = {}, const FailuresByRegion& failures = {},
                 Remedy remedy = Remedy::wanted);

// Every route that tuning would weigh, each differing from the first in one part of the graph.
std::vector<Route> every_route(const backend::Target& target, const GraphData& graph,
                               const Policy& policy);

}  // namespace cudnnkit::detail
