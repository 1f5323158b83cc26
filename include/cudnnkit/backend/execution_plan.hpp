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

  /// May compile a kernel, which can take a second. Throws library_call if cuDNN gives up on the
  /// config; the next one may work.
  [[nodiscard]] ExecutionPlan build() const;

 private:
  EngineConfig config_;
};

/// Makes a plan again with no search and no compilation, in this process or a later one. Throws
/// invalid_use unless `json` came from an equal graph, architecture and cuDNN version.
CUDNNKIT_API ExecutionPlan plan_from_json(const OperationGraph& graph, const std::string& json);

/// The first config of heuristics A, then of the fallback list, that meets the policy and becomes
/// a plan. Known-bad engines are skipped, and those that are less exact, as by rounding twice, come
/// after the others. Throws no_route with each engine's reason.
/// With SelfCheck::always it runs each candidate once on scratch data and drops one that is wrong,
/// unless the stream is capturing or the data does not fit.
/// It never rewrites or tunes: for that, use `cudnnkit::compile`.
CUDNNKIT_API ExecutionPlan first_plan(const OperationGraph& graph, const Policy& policy = {});

}  // namespace cudnnkit::backend
