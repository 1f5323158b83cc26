#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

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
    const bool leads = empty_ || (!std::isnan(best_) && !(candidate.value <= best_));
    if (leads) best_ = candidate.value;
    empty_ = false;
    unknown_ = unknown_ || noise == infinity;
    return leads;
  }

  bool empty() const { return empty_; }

  Estimate result() const {
    if (unknown_) return {best_, infinity};
    return {best_, std::isfinite(best_) ? std::max(highest_ - best_, best_ - lowest_) : 0};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  bool empty_ = true;
  bool unknown_ = false;
  double best_ = -infinity;
  // The range that the maximum may lie in.
  double highest_ = -infinity;
  double lowest_ = -infinity;
};

}  // namespace cudnnkit::detail
