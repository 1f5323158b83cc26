#pragma once

#include "choose/candidates.hpp"
#include "choose/engine_finder.hpp"

namespace cudnnkit::detail {

// Gives candidates their runners, and chooses among them without running anything.
class Chooser {
 public:
  Chooser(EngineFinder& engines, Buffers& buffers, Caching caching)
      : engines_(engines), buffers_(buffers), caching_(caching) {}

  // The first row: the earliest candidate that works, unless a later one is clearly faster by the
  // roofline. `top` is the workspace that intermediates already hold.
  std::optional<Solution> first(const Region& region, std::size_t top);

  std::vector<Candidate> candidates(const Region& region, std::size_t top,
                                    const Listing& listing = {});

  struct Equipped {
    std::optional<Solution> solution;
    std::string reason{};  // Why there is none.
  };
  // Finds a runner for each step. One that has a plan keeps it.
  Equipped equip(Candidate candidate, Deviations deviations = Deviations::refused);

  // Equal for regions that have the same candidates.
  std::string key_of(const Region& region, std::size_t top) const;

  // Why `first` passed over candidates, with those that share a reason merged.
  const std::vector<Report::Decision>& not_taken() const { return not_taken_; }

  EngineFinder& engines() const { return engines_; }
  const Buffers& buffers() const { return buffers_; }
  const Policy& policy() const { return engines_.policy(); }
  ComputeCapability card() const { return engines_.target().compute_capability(); }

 private:
  Refusal give_runner(Step& step, Runner runner, Deviations deviations);
  Refusal give_cublas(Step& step) const;
  Refusal objection_to_glue(const Region& region) const;
  // Decisions from `since` on belong to this subject.
  void reject(const std::string& subject, std::size_t since, const Report::Decision& candidate);

  EngineFinder& engines_;
  Buffers& buffers_;
  Caching caching_;
  std::vector<Report::Decision> not_taken_;
  std::unordered_map<std::string, std::string> first_paths_;  // By `key_of`.
};

}  // namespace cudnnkit::detail
