#pragma once

#include <functional>

#include "plan/options.hpp"

namespace cudnnkit::detail {

// The steps that compute one task.
struct Solution {
  std::vector<Step> steps;
  std::vector<Report::Decision> rewrites;

  void append(const Solution& part);
};

// Equal for solutions with the same steps, whatever their engines.
std::string signature_of(const Solution& solution);

// A depth-first search through a task's options. Temporaries are stacked in the workspace from
// `top`, the offset below which everything is in use.
class Search {
 public:
  enum class Next { stop, go_on };
  using Visitor = std::function<Next(Solution)>;

  Search(EngineFinder& engines, Buffers& buffers) : engines_(engines), buffers_(buffers) {}

  // The preferred solution.
  std::optional<Solution> first(const Task& task, std::size_t top);
  // Every solution worth timing, in order of preference.
  void each(const Task& task, std::size_t top, const Visitor& visit);

  // Why options were passed over, with those that share a reason merged.
  const std::vector<Report::Decision>& not_taken() const { return not_taken_; }

 private:
  enum class Purpose { choosing, tuning };
  struct Scope {
    std::size_t top;
    Ways ways;
    Latitude latitude;
    Purpose purpose;
    std::string subject;  // The task as the user would know it.
    std::string path;     // The rewrites that led here.
  };

  Next solve(const Task& task, const Scope& scope, const Visitor& visit);
  Next take(const Option& option, const Task& task, const Scope& scope, const Visitor& visit);
  Next use_engine(const Task& task, const Scope& scope, const Visitor& visit);
  Next use_glue(const Task& task, const Scope& scope, const Visitor& visit);
  // Buffers from `first_new` on belong to the rewrite.
  Next follow(const Rewrite& rewrite, BufferId first_new, Scope scope, const Visitor& visit);
  std::optional<Solution> solve_once(const Task& task, const Scope& scope);
  Next reject(const Scope& scope, const std::string& reason);

  EngineFinder& engines_;
  Buffers& buffers_;
  std::vector<Report::Decision> not_taken_;
  std::size_t current_ = 0;  // Where the rejections of the present task begin.
};

// "matmul of a [2,3], b [3,4]".
std::string subject_of(const Task& task, const Buffers& buffers);

}  // namespace cudnnkit::detail
