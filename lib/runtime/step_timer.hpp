#pragma once

#include <array>
#include <cudnnkit/report.hpp>
#include <vector>

#include "driver/event.hpp"
#include "driver/loaded_kernel.hpp"

namespace cudnnkit::detail {

// Times the steps of one run with events between them. An event keeps a kernel from starting while
// the one before it ends, which costs more than a small step takes. So that cost is measured on
// empty kernels after the run, and taken off.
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
  std::shared_ptr<const LoadedKernel> empty_ = load_empty_kernel();
  std::array<Event, 9> between_empty_;
  Event after_empty_;  // As many more empty kernels come before it, with no events between them.
  std::vector<std::size_t> launched_;
};

}  // namespace cudnnkit::detail
