#include "runtime/step_timer.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace cudnnkit::detail {
namespace {

// One pause is several times what it takes to queue this many steps.
constexpr std::size_t steps_per_pause = 16;

void CUDART_CB pause_stream(void* /*unused*/) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void StepTimer::before(std::size_t step) {
  // Holds the stream back while the steps are queued, or a short step would show the host's time.
  for (std::size_t covered = 0; launched_.empty() && covered < events_.size();
       covered += steps_per_pause) {
    CK_CHECK(cudaLaunchHostFunc, stream_, pause_stream, nullptr);
  }
  events_[step].record(stream_);
  launched_.push_back(step);
}

void StepTimer::finish() {
  events_.back().record(stream_);
  for (const Event& event : idle_) event.record(stream_);
}

void StepTimer::write_to(Report& report) const {
  const double event_time =
      idle_.back().microseconds_since(idle_.front()) / static_cast<double>(idle_.size() - 1);
  if (getenv("CK_EVENT")) fprintf(stderr, "event %f\n", event_time);
  for (std::size_t i = 0; i < launched_.size(); ++i) {
    const Event& end = i + 1 < launched_.size() ? events_[launched_[i + 1]] : events_.back();
    const double time = std::max(end.microseconds_since(events_[launched_[i]]) - event_time, 0.0);
    std::size_t steps = 1;
    while (launched_[i] + steps < report.steps.size() &&
           report.steps[launched_[i] + steps].shares_launch)
      ++steps;
    for (std::size_t k = 0; k < steps; ++k)
      report.steps[launched_[i] + k].microseconds = time / static_cast<double>(steps);
  }
}

}  // namespace cudnnkit::detail
