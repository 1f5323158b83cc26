#pragma once

#include <array>
#include <cudnnkit/report.hpp>
#include <vector>

#include "driver/event.hpp"

namespace cudnnkit::detail {

// Times the steps of one run with events between them.
class StepTimer {
 public:
  StepTimer(std::size_t steps, cudaStream_t stream) : stream_(stream), events_(steps + 1) {}

  // Call these around the launches. Steps may be left out.
  void before(std::size_t step);
  void finish();

  // Waits for the run.
  void write_to(Report& report) const;

 private:
  cudaStream_t stream_;
  std::vector<Event> events_;  // One before each step, and one at the end.
  std::array<Event, 4> idle_;  // With nothing between them, to show what an event itself takes.
  std::vector<std::size_t> launched_;
};

}  // namespace cudnnkit::detail
