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
  for (std::size_t covered = 0;
       launched_.empty() && covered < events_.size() + 2 * between_empty_.size();
       covered += steps_per_pause) {
    CK_CHECK(cudaLaunchHostFunc, stream_, pause_stream, nullptr);
  }
  events_[step].record(stream_);
  launched_.push_back(step);
}

void StepTimer::finish() {
  events_.back().record(stream_);
  for (const Event& event : between_empty_) {
    empty_->launch(1, 1, nullptr, stream_);
    event.record(stream_);
  }
  for (std::size_t i = 1; i < between_empty_.size(); ++i) empty_->launch(1, 1, nullptr, stream_);
  after_empty_.record(stream_);
}

void StepTimer::write_to(Report& report) const {
  const double without_events = after_empty_.microseconds_since(between_empty_.back());
  const double with_events = between_empty_.back().microseconds_since(between_empty_.front());
  const double event_time =
      std::max(with_events - without_events, 0.0) / static_cast<double>(between_empty_.size() - 2);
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
