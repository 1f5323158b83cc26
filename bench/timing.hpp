#pragma once

#include "contender.hpp"

namespace cudnnkit::bench {

enum class Clock {
  device,  // From the start of the first of many runs to the end of the last.
  host,    // Only what the calling thread spends.
};

struct Lane {
  std::vector<Run> runs;        // One for each set of inputs.
  std::vector<double> samples;  // Microseconds for each run, in rising order.
};

// Lanes take turns, so that a drifting clock rate hits them all alike.
void time_lanes(std::vector<Lane>& lanes, cudaStream_t stream, Clock clock);

}  // namespace cudnnkit::bench
