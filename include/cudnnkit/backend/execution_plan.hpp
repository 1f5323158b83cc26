#pragma once

#include <cstddef>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/engine.hpp>
#include <cudnnkit/backend/operation_graph.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/policy.hpp>
#include <memory>
#include <string>

namespace cudnnkit::detail {
struct ExecutionPlanState;
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// An engine config made ready to launch. Threads may share it: their launches take turns.
class CUDNNKIT_API ExecutionPlan : public Object {
 public:
  ExecutionPlan(const ExecutionPlan&) = default;
  ExecutionPlan& operator=(const ExecutionPlan&) = default;

  const EngineConfig& config() const;
  /// Bytes of device memory that each launch needs as scratch.
  std::size_t workspace_size() const;
  /// The engine, its knobs and any kernel that it compiled, for `plan_from_json`.
  std::string json() const;

 private:
  friend struct detail::Access;
  ExecutionPlan(const Descriptor& descriptor, std::shared_ptr<detail::ExecutionPlanState> state);

  std::shared_ptr<detail::ExecutionPlanState> state_;
};

class CUDNNKIT_API ExecutionPlanBuilder {
 public:
  explicit ExecutionPlanBuilder(const EngineConfig& config) : config_(config) {}

  /// Builds even a config that is known to be wrong for this graph, for studying cuDNN.
  ExecutionPlanBuilder& unchecked() & { return faults_ = Faults::ignored, *this; }
  ExecutionPlanBuilder unchecked() && { return std::move(unchecked()); }

  /// May compile a kernel, which can take a second. Throws library_call if the config has a known
  /// fault or cuDNN gives up on it; the next one may work.
  [[nodiscard]] ExecutionPlan build() const;

 private:
  enum class Faults { refused, ignored };

  EngineConfig config_;
  Faults faults_ = Faults::refused;
};

/// Makes a plan again with no search and no compilation, in this process or a later one. Throws
/// invalid_use unless `json` came from an equal graph, architecture and cuDNN version, and
/// library_call if its engine has a known fault.
CUDNNKIT_API ExecutionPlan plan_from_json(const OperationGraph& graph, const std::string& json);

/// The first config of cuDNN's heuristics that is sound for this graph, meets the policy, becomes a
/// plan and passes the self-check. Kinds of engine that are far slower on the problem go last, and
/// nothing is timed. Throws no_route with each engine's reason.
/// The check is left out if the stream is capturing or its scratch data does not fit.
/// It never rewrites, and throws invalid_use for a policy that sets `route_for`, `tune` or
/// `launching`: for those, use `cudnnkit::compile`.
CUDNNKIT_API ExecutionPlan first_plan(const OperationGraph& graph, const Policy& policy = {});

}  // namespace cudnnkit::backend
