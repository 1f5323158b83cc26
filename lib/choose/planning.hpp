#pragma once

#include "choose/race.hpp"

namespace cudnnkit::detail {

// When a graph of the builders is kept whole although it has a decomposition.
enum class Wholeness {
  if_sound,  // If it has an engine that is not known to be slow or inexact.
  always,
};

// One pass over a graph's regions, for one card.
class Planning {
 public:
  // In a rehearsal `engines` are those of a profile, and the route is then moved to `live`.
  Planning(EngineFinder engines, EngineFinder* live, const GraphData& graph, Effort effort,
           Wholeness wholeness);

  // Gives each region its first row. False if some region has none.
  bool solve();

  // Has the race choose again. `engines` are the live card's.
  void improve(Race& race, EngineFinder& engines, RaceOutcome& outcome);

  Route route() const { return route_with(regions_.size(), {}); }

  // One route for each other candidate of each region.
  std::vector<Route> variations();

  const std::vector<Region>& regions() const { return regions_; }
  const EngineFinder& engines() const { return engines_; }
  // With the composites that no engine took.
  const Effort& effort() const { return effort_; }

 private:
  bool has_solution(std::size_t region);
  void take_regions(const GraphData& graph);
  bool take_apart(Wholeness wholeness);
  bool move_to_live_card();
  std::optional<Solution> same_step_on_live_card(Step step) const;
  // With region `replaced`, if there is one of that number, solved another way.
  Route route_with(std::size_t replaced, const Solution& replacement) const;

  DataType graph_type_;
  std::vector<std::string> layers_;
  Effort effort_;
  Buffers buffers_;
  EngineFinder engines_;
  EngineFinder* live_;
  Chooser chooser_;
  std::vector<Region> regions_;
  std::vector<std::size_t> tops_;
  std::vector<Solution> solutions_;
  std::optional<std::string> failure_;
  std::size_t first_rejection_ = 0;  // On failure, only those of the region that failed are of use.
  std::vector<std::string> warnings_;
  std::vector<Report::Decision> decompositions_;
  std::vector<Report::Decision> taken_apart_;
  std::optional<std::string> last_advice_;
  bool too_large_ = false;
};

}  // namespace cudnnkit::detail
