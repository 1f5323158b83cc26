#pragma once

#include <unordered_map>

#include "backend/engine_search.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// How much of what the policy allows a search may use yet. Searches start narrow and widen.
struct Latitude {
  enum class Engines { precompiled, any };
  enum class Widening { unless_large_f16, any };

  Engines engines = Engines::any;
  CatchAll catch_all = CatchAll::last_resort;
  Widening widening = Widening::any;
  Deviations deviations = Deviations::refused;
};

// The policy as it applies to one task, whose precision or determinism a rewrite may have changed.
Policy policy_for(const Task& task, Policy policy);

// Finds the cuDNN plan that runs a task as it is, and remembers the answer for like tasks.
class EngineFinder {
 public:
  struct Answer {
    std::optional<backend::ExecutionPlan> plan;
    std::string reason;  // Why there is none.
  };

  EngineFinder(const backend::Target& target, const Policy& policy, Reasons reasons)
      : target_(target), policy_(policy), reasons_(reasons) {}

  // `top` is the workspace that intermediates already hold.
  Answer find(const Task& task, const Buffers& buffers, const Latitude& latitude, std::size_t top);
  // All the plans that could replace a step's.
  EngineSearch rivals(const Step& step) const;

  const backend::Target& target() const { return target_; }
  const Policy& policy() const { return policy_; }
  bool disturbed() const { return disturbed_; }

 private:
  EngineRequest request_for(const Task& task, const Latitude& latitude, std::size_t top) const;

  const backend::Target& target_;
  const Policy& policy_;
  Reasons reasons_;
  std::unordered_map<std::string, Answer> answers_;
  bool disturbed_ = false;
  bool cannot_load_kernels_ = false;
};

}  // namespace cudnnkit::detail
