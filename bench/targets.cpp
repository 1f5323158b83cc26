#include "targets.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace cudnnkit::bench {
namespace {

// How many times as fast one contender is as another, on each case that has a time for both.
class Speedups {
 public:
  Speedups(const Results& results, const std::vector<Group>& groups, const std::string& contender,
           const std::string& baseline) {
    for (const CaseResult& result : results.cases) {
      if (std::count(groups.begin(), groups.end(), result.group) == 0) continue;
      const auto ours = result.microseconds(contender);
      const auto theirs = result.microseconds(baseline);
      if (ours && theirs) ratios_.emplace_back(*theirs / *ours, result.line);
    }
    std::sort(ratios_.begin(), ratios_.end());
  }

  Target none_under(double goal, const std::string& what) const {
    return with(ratios_.begin(), {what, Bound::at_least, goal, "x"});
  }

  Target none_over(double goal, const std::string& what) const {
    return with(ratios_.end() - (ratios_.empty() ? 0 : 1), {what, Bound::at_most, goal, "x"});
  }

  Target geometric_mean(double goal, const std::string& what) const {
    Target target{detail::cat(what, ", geometric mean of ", ratios_.size()), Bound::at_least, goal,
                  "x"};
    double sum = 0;
    for (const auto& ratio : ratios_) sum += std::log(ratio.first);
    if (!ratios_.empty()) target.measured = std::exp(sum / static_cast<double>(ratios_.size()));
    return target;
  }

 private:
  using Ratios = std::vector<std::pair<double, std::string>>;

  Target with(Ratios::const_iterator worst, Target target) const {
    if (worst == ratios_.end()) return target;
    target.measured = worst->first;
    if (ratios_.size() > 1) target.worst_case = worst->second;
    return target;
  }

  Ratios ratios_;
};

Target one_call_target(const Results& results) {
  Target target{"Host time that a cached one-call matmul adds", Bound::at_most, 1, " us"};
  for (const CaseResult& result : results.cases) {
    const auto call = result.microseconds(names::one_call);
    const auto raw = result.microseconds(names::raw_execute);
    if (call && raw) target.measured = *call - *raw;
  }
  return target;
}

}  // namespace

std::string Target::goal_text() const {
  return detail::cat(bound == Bound::at_least ? "at least " : "at most ", goal, unit);
}

std::string Target::measured_text() const { return measured ? detail::cat(*measured, unit) : "-"; }

std::string Target::verdict() const {
  if (!measured) return "not measured";
  return (bound == Bound::at_least ? *measured >= goal : *measured <= goal) ? "met" : "missed";
}

std::vector<Target> targets_of(const Results& results) {
  using namespace names;
  const std::vector<Group> listed{
      Group::exact_matmul, Group::tensor_core_matmul, Group::convolution, Group::fusion,
      Group::pointwise,    Group::layout_change,      Group::other};
  const auto speed = [&](const std::vector<Group>& groups, const std::string& contender,
                         const std::string& baseline) {
    return Speedups(results, groups, contender, baseline);
  };
  const Speedups sgemm = speed({Group::exact_matmul}, untuned, cublas);
  return {
      speed(listed, tuned, first_choice).none_under(0.98, "Tuned speed over first choice, worst"),
      speed({Group::tensor_core_matmul, Group::fusion}, tuned, first_choice)
          .geometric_mean(1.10, "The same, tensor-core matmuls and fusions"),
      speed(listed, tuned, untuned).none_over(1.5, "Untuned time over tuned, worst"),
      sgemm.geometric_mean(0.95, "Exact f32 matmul speed over cuBLAS"),
      sgemm.none_under(0.7, "Exact f32 matmul speed over cuBLAS, worst"),
      speed({Group::tf32x3}, tuned, cublas).none_under(2, "tf32x3 4096^3 speed over cuBLAS SGEMM"),
      speed({Group::builders}, cublas, builders)
          .none_over(1.05, "f16 4096^3 time through the builders over cuBLAS"),
      speed({Group::pointwise}, untuned, copy).none_under(0.85, "Pointwise speed over a copy"),
      speed({Group::layout_change}, untuned, copy)
          .none_under(0.75, "Layout change speed over a copy"),
      speed({Group::host_time}, raw_execute, untuned)
          .none_over(1.05, "Host time of Plan::run over raw execute"),
      speed({Group::host_time}, raw_execute, replayed)
          .none_over(0.4, "Host time of a replayed run over raw execute"),
      one_call_target(results),
  };
}

}  // namespace cudnnkit::bench
