#pragma once

#include <chrono>

#include "choose/choices.hpp"
#include "choose/chooser.hpp"
#include "choose/stopwatch.hpp"

// The part of a race that settles one region.
namespace cudnnkit::detail {

using Seconds = std::chrono::duration<double>;

// Timings are noisy, so a rival must be this many times faster than the first row to replace it.
inline constexpr double winning_margin = 1.03;

// Data that stays in a cache can beat the roofline, but not by this factor.
inline constexpr double most_luck = 2;

// What the roofline expects to take more microseconds than this is not run on a slim hope.
inline constexpr double long_run = 1000;

// In a rehearsal the route is the other card's, and only the engines are this card's.
enum class Rivals { routes_and_engines, engines };

struct HeatRules {
  Rivals rivals = Rivals::routes_and_engines;
  Seconds share{};   // Of the graph's default budget.
  Seconds tuning{};  // Its share of what the policy asks for, if that is more.
  std::function<void(const std::string& candidate, double microseconds, double best)> on_timed;
};

struct HeatResult {
  Choice choice;
  Solution winner;
  std::vector<Report::Decision> losers;
};

// Times the first row and then its rivals, the most promising first. Throws what the stopwatch
// throws for the first row.
HeatResult run_heat(Chooser& chooser, Stopwatch& stopwatch, const Region& region, std::size_t top,
                    const Solution& first, const HeatRules& rules);

// As Stopwatch::time, but a device fault names the engine.
double time_of(const Step& step, const Buffers& buffers, Stopwatch& stopwatch, double to_beat);

// The step whose engines are raced: the first product, norm or attention that cuDNN runs.
const Step* raced_step(const Candidate& candidate);

// Gives the plan to that step, and to those equal to it.
void give_plan(Candidate& candidate, const backend::ExecutionPlan& plan);

// The candidate that a solution is, as far as those two need.
Candidate as_candidate(const Solution& solution);

// Equal for steps that launch the same kernels on like tensors.
std::string identity_of(const Step& step);

}  // namespace cudnnkit::detail
