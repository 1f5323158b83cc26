#pragma once

#include "results.hpp"

namespace cudnnkit::bench {

enum class Bound { at_least, at_most };

struct Target {
  std::string what;
  Bound bound;
  double goal;
  std::string unit;
  std::optional<double> measured{};
  std::string worst_case{};

  std::string goal_text() const;
  std::string measured_text() const;
  // "met", "missed" or "not measured".
  std::string verdict() const;
};

// The project's speed targets, with what these results say of each.
std::vector<Target> targets_of(const Results& results);

}  // namespace cudnnkit::bench
