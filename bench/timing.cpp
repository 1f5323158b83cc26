#include "timing.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "driver/event.hpp"
#include "race.hpp"

namespace cudnnkit::bench {
namespace {

constexpr std::size_t device_rounds = 21;
constexpr std::size_t host_rounds = 201;
// Long enough that the resolution of events does not show.
constexpr double sample_microseconds = 2000;
// Few enough that the launch queue never fills, which would make the host wait for the device.
constexpr int most_runs = 200;

struct Stopwatch {
  double microseconds(const Run& run, int count) const {
    // Not timed: new pointers cost a variant pack, and the stream should be busy at the start.
    run();
    start.record(stream);
    const auto host_start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) run();
    const double on_host = milliseconds_since(host_start);
    stop.record(stream);
    const double on_device = stop.microseconds_since(start);
    return (clock == Clock::host ? 1000 * on_host : on_device) / count;
  }

  cudaStream_t stream;
  Clock clock;
  detail::Event start{};
  detail::Event stop{};
};

}  // namespace

void time_lanes(std::vector<Lane>& lanes, cudaStream_t stream, Clock clock) {
  const Stopwatch watch{stream, clock};
  std::vector<int> counts;
  for (const Lane& lane : lanes) {
    const double fitting = sample_microseconds / watch.microseconds(lane.runs[0], 3);
    counts.push_back(static_cast<int>(std::clamp<double>(fitting, 1, most_runs)));
  }
  std::vector<std::size_t> order(lanes.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  const std::size_t rounds = clock == Clock::host ? host_rounds : device_rounds;
  for (std::size_t round = 0; round < rounds; ++round) {
    // So that no lane always follows the one that heats the card most.
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t i : order) {
      Lane& lane = lanes[i];
      lane.samples.push_back(watch.microseconds(lane.runs[round % lane.runs.size()], counts[i]));
    }
  }
  for (Lane& lane : lanes) std::sort(lane.samples.begin(), lane.samples.end());
}

}  // namespace cudnnkit::bench
