#pragma once

#include <functional>

#include "plan/engine_finder.hpp"

namespace cudnnkit::detail {

// The steps that compute one region.
struct Solution {
  std::vector<Step> steps;
  std::vector<Report::Decision> rewrites;

  void append(const Solution& part);
};

// Equal for solutions with the same steps, whatever their engines.
std::string signature_of(const Solution& solution);

// A depth-first search through a region's strategies, which passes over those that cannot beat the
// estimated time of a route that it has found. Temporaries are stacked in the workspace from
// `top`, the offset below which everything is in use.
class Search {
 public:
  enum class Next { stop, go_on };
  using Visitor = std::function<Next(Solution)>;

  Search(EngineFinder& engines, Buffers& buffers, Caching caching)
      : engines_(engines), buffers_(buffers), caching_(caching) {}

  // The preferred solution.
  std::optional<Solution> first(const Region& region, std::size_t top);
  // Every solution worth timing, in order of preference.
  void each(const Region& region, std::size_t top, const Visitor& visit);

  // Why strategies were passed over, with those that share a reason merged.
  const std::vector<Report::Decision>& not_taken() const { return not_taken_; }

 private:
  enum class Purpose { choosing, tuning };
  struct Scope {
    std::size_t top;
    StrategySet open;
    SearchPass pass;
    Purpose purpose;
    std::string subject;  // The region as the user would know it.
    std::string path;     // The rewrites that led here.
    // The estimated time that a route must be under to be of use. It falls as routes are found.
    const double* to_beat = nullptr;
    double spent = 0;  // On the other regions of those rewrites.

    bool is_hopeless(double time) const { return to_beat != nullptr && spent + time >= *to_beat; }
  };

  Next solve(const Region& region, const Scope& scope, const Visitor& visit);
  Rewrites proposals(const Strategy& strategy, const Region& region, const Scope& scope);
  Next take(const Strategy& strategy, const Region& region, Scope scope, const Visitor& visit);
  Next use_engine(const Region& region, const Scope& scope, const Visitor& visit);
  Next use_glue(const Region& region, const Scope& scope, const Visitor& visit);
  Next use_cublas(const Region& region, const Scope& scope, const Visitor& visit);
  Next multiply(Multiplier multiplier, const Region& region, const Scope& scope,
                const Visitor& visit);
  bool is_tried(const Strategy& strategy, const Region& region, const Scope& scope) const;
  // Buffers from `first_new` on belong to the rewrite.
  Next follow(const Rewrite& rewrite, BufferId first_new, Scope scope, const Visitor& visit);
  std::optional<Solution> solve_once(const Region& region, Scope scope);
  Next reject(const Scope& scope, const std::string& reason);
  ComputeCapability card() const { return engines_.target().compute_capability(); }

  EngineFinder& engines_;
  Buffers& buffers_;
  Caching caching_;
  std::vector<Report::Decision> not_taken_;
  std::size_t current_ = 0;  // Where the rejections of the present region begin.
};

}  // namespace cudnnkit::detail
