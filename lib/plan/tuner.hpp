#pragma once

#include <chrono>
#include <cudnnkit/context.hpp>

#include "plan/search.hpp"

namespace cudnnkit::detail {

// Times a task's routes and engines, within the budget of the policy's Tuning.
class Tuner {
 public:
  // `engines` must be for a live card. The budget is shared among `tasks`.
  Tuner(EngineFinder& engines, Buffers& buffers, std::shared_ptr<Allocator> allocator,
        const std::vector<Task>& tasks);

  // Replaces the solution if another is clearly faster. Leaves it if the task multiplies nothing.
  void improve(const Task& task, std::size_t top, Solution& solution);

  const std::vector<std::string>& warnings() const { return warnings_; }
  // The routes that lost, with their times.
  const std::vector<Report::Decision>& outrun() const { return outrun_; }
  bool lacked_memory() const { return lacked_memory_; }

 private:
  class Race;
  using Clock = std::chrono::steady_clock;

  EngineFinder& engines_;
  Buffers& buffers_;
  std::shared_ptr<Allocator> allocator_;
  Clock::time_point deadline_;
  std::ptrdiff_t tasks_left_;
  std::size_t timed_ = 0;
  bool lacked_memory_ = false;
  std::vector<std::string> warnings_;
  std::vector<Report::Decision> outrun_;
};

}  // namespace cudnnkit::detail
