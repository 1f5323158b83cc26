// A norm or an attention runs whole in cuDNN, or in parts, and matmuls of one input run as one, or
// apart. Parts fuse with their neighbours, so the race is between the regions that differ when the
// graph is lowered each way.

#include <limits>
#include <map>

#include "choose/race.hpp"
#include "choose/step_time.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/packed_matmul.hpp"

namespace cudnnkit::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
constexpr const char* in_parts = "parts";

struct Repeated {
  const Region* region;
  int count = 0;
};

// Random numbers are not safe for lengths or indices.
bool may_count(const Region& region) {
  const TensorViews reads = reads_of(region);
  return std::any_of(reads.begin(), reads.end(), [](const TensorView& read) {
    return is_wide_integer(read.type) && read.role != Role::position && read.role != Role::literal;
  });
}

bool is_merged(const Region& region) {
  return region.is_product() || region.head().as<PackedMatmul>() != nullptr;
}

// The regions that one graph has more of than the other. After a merged matmul, an attention or a
// store by index differs only in its strides, and is left out.
std::vector<Repeated> surplus_of(const FusedGraph& graph, const FusedGraph& other,
                                 const Region& raced) {
  std::map<std::string, Repeated> by_key;
  for (const Region& region : graph.regions)
    ++by_key.try_emplace(key_of(region), Repeated{&region}).first->second.count;
  for (const Region& region : other.regions) {
    if (const auto same = by_key.find(key_of(region)); same != by_key.end()) --same->second.count;
  }
  std::vector<Repeated> surplus;
  for (const auto& [key, repeated] : by_key) {
    const Region& region = *repeated.region;
    const bool only_follows =
        is_merged(raced) && !is_merged(region) && (region.head().composite || may_count(region));
    if (repeated.count > 0 && !is_cached(region) && !only_follows) surplus.push_back(repeated);
  }
  return surplus;
}

std::string name_of_loser(const Region& raced, bool parts_win) {
  if (is_merged(raced)) return parts_win ? "as one matmul" : "as several matmuls";
  if (!parts_win) return "decompose";
  return raced.head().op->has_glue() ? "in glue" : "as one cuDNN graph";
}

// Of their first rows. It is infinite if one has none, or cannot be run on random numbers.
double total_time(const std::vector<Repeated>& regions, Chooser chooser, Stopwatch& stopwatch) {
  std::vector<Step> steps;
  std::vector<int> counts;
  for (const auto& [region, count] : regions) {
    if (may_count(*region)) return never;
    const std::optional<Solution> solution = chooser.first(*region, 0);
    if (!solution) return never;
    for (const Step& step : solution->steps) {
      if (step.frequency == Frequency::once) continue;
      steps.push_back(step);
      counts.push_back(count);
    }
  }
  stopwatch.prepare(steps);
  double total = 0;
  for (std::size_t i = 0; i < steps.size(); ++i)
    total += counts[i] * time_of(steps[i], chooser.buffers(), stopwatch, never);
  return total;
}

}  // namespace

std::set<BufferId> Race::faster_in_parts(EngineFinder& engines, const GraphData& graph,
                                         const Effort& effort, RaceOutcome& outcome) {
  const ComputeCapability card = engines.target().compute_capability();
  FusedGraph whole = run_passes(graph, policy_, card, effort);
  std::map<std::string, std::vector<const Region*>> equals;
  std::set<BufferId> entered;  // An operation may have several such regions.
  for (const Region& region : whole.regions) {
    if (region.head().composite && takes(region) && entered.insert(*region.head().composite).second)
      equals[cat(in_parts, key_of(region))].push_back(&region);
  }
  std::set<BufferId> faster;
  for (const auto& [key, equal] : equals) {
    const Region& first = *equal[0];
    std::set<BufferId> results;
    for (const Region* region : equal) results.insert(region->head().composite.value());
    const std::string subject = subject_of(first, whole.buffers);
    const auto race = [&]() -> Choice {
      // The parts of a long attention are many thousands, and never faster.
      if (ideal_time(first, card) > long_run) return {};
      // Weights that are timed alone stay in the cache, which would flatter the smaller ones.
      if (is_merged(first) && is_bound_by_memory(first, card)) return {};
      Effort apart = effort;
      apart.expanded.insert(results.begin(), results.end());
      FusedGraph parts = run_passes(graph, policy_, card, apart);
      const double holder = total_time(surplus_of(whole, parts, first),
                                       {engines, whole.buffers, effort.caching}, stopwatch_);
      const std::vector<Repeated> rivals = surplus_of(parts, whole, first);
      double ideal = 0;
      for (const auto& [region, count] : rivals) ideal += count * ideal_time(*region, card);
      if (holder == never || ideal >= most_luck * holder) return {};
      const double challenger =
          total_time(rivals, {engines, parts.buffers, effort.caching}, stopwatch_);
      if (challenger == never) return {};
      const bool wins = winning_margin * challenger < holder;
      outcome.not_taken.push_back({cat(subject, ": ", name_of_loser(first, wins)),
                                   cat("timed at ", wins ? holder : challenger, " us, against ",
                                       wins ? challenger : holder)});
      return {wins ? in_parts : ""};
    };
    if (!can_time(outcome)) break;
    std::optional<Choice> choice = choices_.find(key);
    try {
      if (!choice) choices_.remember(key, choice.emplace(race()));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::library_call)
        throw;
      outcome.obstacle = cat(subject, " could not be timed: ", error.what());
    }
    if (choice && choice->path == in_parts) faster.insert(results.begin(), results.end());
  }
  stopwatch_.release();
  return faster;
}

}  // namespace cudnnkit::detail
