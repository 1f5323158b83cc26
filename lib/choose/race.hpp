#pragma once

#include <set>

#include "choose/heat.hpp"
#include "passes/passes.hpp"

namespace cudnnkit::detail {

// Whether a compile on a live card races under this policy.
bool races(const Policy& policy);

// The first row of each region of a graph.
struct Field {
  Chooser& chooser;  // For the live card.
  const std::vector<Region>& regions;
  const std::vector<std::size_t>& tops;  // The workspace that intermediates hold during each.
  std::vector<Solution>& solutions;
  Rivals rivals;
};

struct RaceOutcome {
  std::vector<Report::Decision> not_taken;  // The candidates that lost, with their times.
  Refusal obstacle;                         // Why some region could not be raced.
};

// Chooses by measuring, for one compile. Each distinct region is raced once, and its choice is
// remembered.
class Race {
 public:
  Race(const Policy& policy, Stopwatch& stopwatch, Choices& choices)
      : policy_(policy), stopwatch_(stopwatch), choices_(choices) {}

  // Whether the region's candidates are timed.
  bool takes(const Region& region) const;

  // Replaces each solution that a rival beats.
  void improve(const Field& field, RaceOutcome& outcome);

  // The norms and attentions that cuDNN takes whole under this effort, and the merged matmuls, that
  // are faster in parts.
  std::set<BufferId> faster_in_parts(EngineFinder& engines, const GraphData& graph,
                                     const Effort& effort, RaceOutcome& outcome);

 private:
  // If not, the outcome says why.
  bool can_time(RaceOutcome& outcome) const;
  std::optional<Solution> follow(const Choice& choice, const Field& field, std::size_t region);
  std::optional<HeatResult> heat(const Field& field, std::size_t region, HeatRules rules,
                                 RaceOutcome& outcome);

  const Policy& policy_;
  Stopwatch& stopwatch_;
  Choices& choices_;
  std::size_t timed_ = 0;
  // The engines of the winners, by the region's key, since one may take seconds to compile again.
  std::unordered_map<std::string, backend::ExecutionPlan> plans_;
};

}  // namespace cudnnkit::detail
