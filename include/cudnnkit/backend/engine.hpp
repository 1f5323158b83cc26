#pragma once

#include <cudnn.h>

#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/operation_graph.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/policy.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cudnnkit::backend {

/// A setting that an engine offers: minimum, minimum + step, ... up to maximum.
struct Knob {
  cudnnBackendKnobType_t type;
  std::int64_t minimum;
  std::int64_t maximum;
  std::int64_t step;
};

struct KnobChoice {
  cudnnBackendKnobType_t type;
  std::int64_t value;
};

/// The layouts in which an engine would like one tensor.
struct LayoutInfo {
  std::int64_t tensor_id;
  std::vector<cudnnBackendLayoutType_t> preferred;
};

/// A result that an engine config could keep in device memory from one launch to the next.
struct IntermediateInfo {
  std::int64_t id;
  std::size_t bytes;
  std::vector<std::int64_t> tensor_ids;  ///< Of the tensors that it is computed from.
};

/// A family of kernels that can run a graph.
class CUDNNKIT_API Engine : public Object {
 public:
  const OperationGraph& graph() const { return graph_; }
  /// Means something only for this pattern of operations and this cuDNN version.
  std::int64_t index() const;
  /// An f32 matmul may round to TF32 with no note at all. `first_plan` allows for that.
  std::vector<cudnnBackendNumericalNote_t> numerical_notes() const;
  std::vector<cudnnBackendBehaviorNote_t> behavior_notes() const;
  std::vector<Knob> knobs() const;
  /// Empty if the engine gives none.
  std::vector<LayoutInfo> layouts() const;

 private:
  friend class EngineBuilder;
  friend class EngineConfig;
  Engine(const Descriptor& descriptor, const OperationGraph& graph)
      : Object(descriptor), graph_(graph) {}

  OperationGraph graph_;
};

class CUDNNKIT_API EngineBuilder {
 public:
  EngineBuilder(const OperationGraph& graph, std::int64_t index) : graph_(graph), index_(index) {}

  /// Throws library_call if the engine declines the graph.
  [[nodiscard]] Engine build() const;

 private:
  OperationGraph graph_;
  std::int64_t index_;
};

/// An engine with its knobs set.
class CUDNNKIT_API EngineConfig : public Object {
 public:
  const OperationGraph& graph() const { return graph_; }
  Engine engine() const;
  std::vector<KnobChoice> knob_choices() const;
  /// Empty if the config gives none.
  std::vector<IntermediateInfo> intermediates() const;

 private:
  friend class EngineConfigBuilder;
  friend class HeuristicsBuilder;
  EngineConfig(const Descriptor& descriptor, const OperationGraph& graph)
      : Object(descriptor), graph_(graph) {}

  OperationGraph graph_;
};

class CUDNNKIT_API EngineConfigBuilder {
 public:
  explicit EngineConfigBuilder(const Engine& engine) : engine_(engine) {}

  /// A knob that is not set keeps cuDNN's default.
  EngineConfigBuilder& knob(cudnnBackendKnobType_t type, std::int64_t value) & {
    return choices_.push_back({type, value}), *this;
  }
  EngineConfigBuilder knob(cudnnBackendKnobType_t type, std::int64_t value) && {
    return std::move(knob(type, value));
  }

  /// Refuses a knob that the engine lacks, or a value outside its range.
  [[nodiscard]] EngineConfig build() const;

 private:
  Engine engine_;
  std::vector<KnobChoice> choices_;
};

enum class HeuristicMode {
  a,         ///< Quick.
  b,         ///< Slower, and often better.
  fallback,  ///< Engines that aim only to work.
};

/// A config that cuDNN suggested, and that is known to be wrong or that the policy refuses.
struct LeftOut {
  EngineConfig config;
  std::string reason;
};

/// cuDNN's guess at the best engine configs for a graph.
class Heuristics : public Object {
 public:
  /// Best first. It may be empty, and any config may still fail to become a plan.
  const std::vector<EngineConfig>& configs() const& { return configs_; }
  std::vector<EngineConfig> configs() && { return std::move(configs_); }
  const std::vector<LeftOut>& left_out() const& { return left_out_; }
  std::vector<LeftOut> left_out() && { return std::move(left_out_); }

 private:
  friend class HeuristicsBuilder;
  using Object::Object;

  std::vector<EngineConfig> configs_;
  std::vector<LeftOut> left_out_;
};

class CUDNNKIT_API HeuristicsBuilder {
 public:
  explicit HeuristicsBuilder(const OperationGraph& graph) : graph_(graph) {}

  /// Default a.
  HeuristicsBuilder& mode(HeuristicMode mode) & { return mode_ = mode, *this; }
  HeuristicsBuilder mode(HeuristicMode mode) && { return std::move(this->mode(mode)); }

  /// Leaves out what this policy refuses, as `first_plan` would. Default: the default policy.
  HeuristicsBuilder& policy(const Policy& limits) & { return policy_ = limits, *this; }
  HeuristicsBuilder policy(const Policy& limits) && { return std::move(policy(limits)); }
  /// cuDNN's own list, for studying it. Some of its configs give wrong numbers or write out of
  /// bounds.
  HeuristicsBuilder& unfiltered() & { return policy_.reset(), *this; }
  HeuristicsBuilder unfiltered() && { return std::move(unfiltered()); }

  [[nodiscard]] Heuristics build() const;

 private:
  OperationGraph graph_;
  HeuristicMode mode_ = HeuristicMode::a;
  std::optional<Policy> policy_ = Policy{};
};

}  // namespace cudnnkit::backend
