#pragma once

#include <map>

#include "driver/device_memory.hpp"
#include "driver/event.hpp"
#include "exec/linked_step.hpp"
#include "plan/search.hpp"

namespace cudnnkit::detail {

// Runs solutions of one region on scratch copies of its tensors, to compare and to time them.
class Trials {
 public:
  Trials(const backend::Handle& handle, const Policy& policy, MemorySource memory,
         const Region& region, const Buffers& buffers);

  // Whether its results agree with those of the first solution that this was called with.
  bool agrees(const Solution& solution);
  // Microseconds a run, launched back to back. Stops early if it is far above `to_beat`.
  double time(const Solution& solution, double to_beat);

 private:
  struct Ready {
    LinkedStep step;
    LinkedStep::Arguments arguments;
  };
  struct Scratch {
    DataType type;
    DeviceMemory memory;
  };

  // Loads the steps, gives them memory, and runs those that run once; returns the others.
  std::vector<Ready> prepare(const Solution& solution);
  void run(std::vector<Ready>& steps);
  double time_runs(std::vector<Ready>& steps, int runs);
  void fill(const Scratch& scratch);
  std::vector<double> sample_results();

  backend::Handle handle_;
  MemorySource memory_;
  const Region& region_;
  const Buffers& buffers_;
  GlueLoader loader_;
  Frame frame_;
  std::map<BufferId, Scratch> tensors_;
  std::vector<DeviceMemory> cached_;
  DeviceMemory workspace_;
  std::optional<std::vector<double>> expected_;
  std::optional<Event> start_;
  std::optional<Event> stop_;
};

}  // namespace cudnnkit::detail
