#pragma once

#include <unordered_map>

#include "engines/engine_search.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// How much of what the policy allows a search for an engine may use.
struct Latitude {
  enum class Engines { precompiled, any };
  Engines engines = Engines::any;
  Deviations deviations = Deviations::refused;
};

// The policy as it applies to one region, whose precision or determinism a rewrite may have
// changed.
Policy policy_for(const Region& region, Policy policy);

// Whether a less exact engine may run a region that nothing else does. A policy that forbids other
// means has asked for that.
bool may_resort_to_inexact(const Policy& policy);

// What failed the self-check on one region on the live card, each with what was seen.
struct FailedRunners {
  Failures engines;
  Refusal glue;
  Refusal cublas;
};
// By the `key_of` the region.
using FailuresByRegion = std::unordered_map<std::string, FailedRunners>;

// Finds the cuDNN plan that runs a region as it is, and remembers the answer for like regions.
class EngineFinder {
 public:
  struct Answer {
    std::optional<backend::ExecutionPlan> plan;
    std::string reason;  // Why there is none.
  };

  // The answers for each question, each with the largest cap that it holds for. The finders of one
  // search for a route share them, since that tries many caps and an engine may take seconds to
  // compile.
  struct Remembered {
    Answer answer;
    std::size_t largest_cap;
    Reasons reasons;
    bool had_transient_failure;
  };
  using Memory = std::shared_ptr<std::unordered_multimap<std::string, Remembered>>;
  static Memory new_memory() { return std::make_shared<Memory::element_type>(); }

  EngineFinder(const backend::Target& target, Policy policy, Reasons reasons,
               FailuresByRegion failures = {}, Memory memory = new_memory())
      : target_(target),
        policy_(std::move(policy)),
        reasons_(reasons),
        failures_(std::move(failures)),
        memory_(std::move(memory)) {}

  // `top` is the workspace that intermediates already hold.
  Answer find(const Region& region, const Buffers& buffers, const Latitude& latitude,
              std::size_t top);
  // The engines that could run a step, or only the one that is given.
  EngineSearch rivals(const Step& step, const Buffers& buffers, Latitude::Engines engines,
                      Breadth breadth, std::optional<EngineSetting> only = {}) const;

  FailedRunners failures_on(const Region& region) const;

  const backend::Target& target() const { return target_; }
  const Policy& policy() const { return policy_; }
  bool had_transient_failure() const { return had_transient_failure_; }

 private:
  EngineRequest request_for(const Region& region, const Latitude& latitude, std::size_t top) const;

  const backend::Target& target_;
  Policy policy_;
  Reasons reasons_;
  FailuresByRegion failures_;
  Memory memory_;
  bool had_transient_failure_ = false;
  bool cannot_load_kernels_ = false;
};

}  // namespace cudnnkit::detail
