#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "reference/operand.hpp"

namespace cudnnkit::detail {

// The first of the largest values seen. NaN counts as larger than any number.
class Maximum {
 public:
  // Returns whether the candidate took the lead.
  bool add(const Estimate& candidate) {
    const double noise = std::isnan(candidate.noise) ? infinity : candidate.noise;
    highest_ = std::max(highest_, candidate.value + noise);
    lowest_ = std::max(lowest_, candidate.value - noise);
    const bool leads =
        empty_ || (!std::isnan(best_.value) && !(candidate.exact() <= best_.exact()));
    if (leads) best_ = candidate;
    empty_ = false;
    unknown_ = unknown_ || noise == infinity;
    return leads;
  }

  bool empty() const { return empty_; }

  Estimate result() const {
    const double best = best_.value;
    if (unknown_) return {best, infinity};
    return {best, std::isfinite(best) ? std::max(highest_ - best, best - lowest_) : 0, best_.rest};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  bool empty_ = true;
  bool unknown_ = false;
  Estimate best_{-infinity};
  // The range that the maximum may lie in.
  double highest_ = -infinity;
  double lowest_ = -infinity;
};

// The position of the first maximum. Nothing can be said of it if rounding could change the winner.
inline Estimate position_of_maximum(const std::vector<Estimate>& candidates,
                                    const std::vector<std::int64_t>& positions) {
  Maximum maximum;
  std::size_t winner = 0;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (maximum.add(candidates[i])) winner = i;
  }
  Estimate result{static_cast<double>(positions[winner])};
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const double doubt = 2 * (candidates[i].noise + candidates[winner].noise);
    if (i != winner && doubt != 0 && !(candidates[winner].value - candidates[i].value > doubt))
      result.noise = std::numeric_limits<double>::infinity();
  }
  return result;
}

}  // namespace cudnnkit::detail
