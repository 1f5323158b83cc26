#pragma once

#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/export.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace cudnnkit::backend {

/// Operations that one engine will run together, on one target. A valid graph may have no engine.
class CUDNNKIT_API OperationGraph : public Object {
 public:
  OperationGraph(const OperationGraph&) = default;
  OperationGraph& operator=(const OperationGraph&) = default;

  const Target& target() const;
  const std::vector<Operation>& operations() const;
  /// The tensors that a variant pack must bind: all but the virtual ones.
  const std::vector<Tensor>& bound_tensors() const;
  /// Engines are numbered from 0. Most will decline a given graph.
  std::int64_t engine_count() const;

 private:
  friend class OperationGraphBuilder;
  struct Contents;
  OperationGraph(const Descriptor& descriptor, std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

class CUDNNKIT_API OperationGraphBuilder {
 public:
  explicit OperationGraphBuilder(Target target) : target_(std::move(target)) {}

  /// In any order.
  OperationGraphBuilder& add(const Operation& operation) {
    return operations_.push_back(operation), *this;
  }

  /// Refuses what cuDNN would accept and get wrong: two tensors with one id, a tensor written
  /// twice, a cycle, and a virtual tensor that nothing writes or nothing reads.
  [[nodiscard]] OperationGraph build() const;

 private:
  Target target_;
  std::vector<Operation> operations_;
};

}  // namespace cudnnkit::backend
