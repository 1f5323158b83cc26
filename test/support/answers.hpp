#pragma once

#include <cudnnkit/cudnnkit.hpp>
#include <functional>
#include <map>

#include "check/tensors.hpp"

// Runs a graph on chosen numbers. The host suite replays the routes of several profiles, and the
// GPU suite runs those of the live card and of a V100, so one test serves both.
namespace cudnnkit::test {

using detail::Exact;
using Exacts = std::vector<Exact>;
// The memory of each tensor, or a scalar's number, by name. A short list repeats.
using Named = std::map<std::string, Exacts>;

inline constexpr Exact infinite = std::numeric_limits<Exact>::infinity();
inline constexpr Exact not_a_number = std::numeric_limits<Exact>::quiet_NaN();

// One way to run graphs.
struct Place {
  std::string name;
  detail::Site site;
  std::function<Report(const Graph&, const Policy&, const detail::TestTensors&)> run;
};
// Each suite's main file defines it.
std::vector<Place> places();

struct Answer {
  Report report;
  Named tensors;

  // Checks every element against `wanted`, which repeats. The tolerance is absolute.
  void expect(const std::string& name, const Exacts& wanted, Exact tolerance = 0) const;
  void expect_each(const std::string& name, const std::function<Exact(std::size_t)>& wanted,
                   Exact tolerance = 0) const;

  std::string where;
};

// One for each place.
std::vector<Answer> answers(const Graph& graph, const Named& inputs, const Policy& policy = {});

// For a graph whose only output is "y".
void expect_y(const Graph& graph, const Named& inputs, const Exacts& wanted, Exact tolerance = 0,
              const Policy& policy = {});

Exacts listed(std::size_t count, const std::function<Exact(std::size_t)>& element);

}  // namespace cudnnkit::test
