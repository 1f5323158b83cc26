#pragma once

#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/kernel_cache.hpp>
#include <cudnnkit/backend/operations.hpp>
#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/export.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace cudnnkit::detail {

struct OperationGraphState;

// What a graph is told besides its operations.
struct GraphOptions {
  bool dynamic_shapes = false;
  std::optional<backend::KernelCache> kernel_cache;
  std::optional<std::int64_t> sm_count;
  std::optional<std::int64_t> shared_memory;
};

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// Operations that one engine will run together, on one target. A valid graph may have no engine.
class CUDNNKIT_API OperationGraph : public Object {
 public:
  OperationGraph(const OperationGraph&) = default;
  OperationGraph& operator=(const OperationGraph&) = default;

  const Target& target() const;
  const std::vector<Operation>& operations() const;
  /// The tensors that a variant pack must bind: all but those that are virtual, fixed or in the
  /// workspace.
  const std::vector<Tensor>& bound_tensors() const;
  /// Engines are numbered from 0. Most will decline a given graph.
  std::int64_t engine_count() const;

 private:
  friend struct detail::Access;
  OperationGraph(const Descriptor& descriptor,
                 std::shared_ptr<const detail::OperationGraphState> state)
      : Object(descriptor), state_(std::move(state)) {}

  std::shared_ptr<const detail::OperationGraphState> state_;
};

class CUDNNKIT_API OperationGraphBuilder {
 public:
  explicit OperationGraphBuilder(Target target) : target_(std::move(target)) {}

  /// In any order. The operations whose `result` it reads are added with it.
  OperationGraphBuilder& add(const Operation& operation) & {
    return operations_.push_back(operation), *this;
  }
  OperationGraphBuilder add(const Operation& operation) && { return std::move(add(operation)); }

  OperationGraphBuilder& add(const std::vector<Operation>& operations) & {
    return operations_.insert(operations_.end(), operations.begin(), operations.end()), *this;
  }
  OperationGraphBuilder add(const std::vector<Operation>& operations) && {
    return std::move(add(operations));
  }
  /// Asks for kernels that do not depend on the sizes. They may be slower. Needs cuDNN 9.4.
  OperationGraphBuilder& dynamic_shapes() & { return options_.dynamic_shapes = true, *this; }
  OperationGraphBuilder dynamic_shapes() && { return std::move(dynamic_shapes()); }
  /// The same, and its plans share kernels through `cache`. Refused for attention, which cuDNN
  /// then gets wrong.
  OperationGraphBuilder& kernel_cache(const KernelCache& cache) & {
    return options_.kernel_cache = cache, dynamic_shapes();
  }
  OperationGraphBuilder kernel_cache(const KernelCache& cache) && {
    return std::move(kernel_cache(cache));
  }
  /// Has its engines use only this many multiprocessors, to leave the rest to other work. Many
  /// engines then decline the graph, and a fallback does not keep the limit. Default: all.
  OperationGraphBuilder& sm_count(std::int64_t count) & { return options_.sm_count = count, *this; }
  OperationGraphBuilder sm_count(std::int64_t count) && { return std::move(sm_count(count)); }
  /// Has the engines that compile at run time plan for this many bytes of shared memory in a block.
  /// The others ignore it, as do the fallbacks. Default: all that the card has.
  OperationGraphBuilder& shared_memory(std::int64_t bytes) & {
    return options_.shared_memory = bytes, *this;
  }
  OperationGraphBuilder shared_memory(std::int64_t bytes) && {
    return std::move(shared_memory(bytes));
  }

  /// Refuses what cuDNN would accept and get wrong: two tensors with one id, a tensor written
  /// twice, a cycle, and a virtual tensor that nothing writes or nothing reads.
  [[nodiscard]] OperationGraph build() const;

 private:
  Target target_;
  std::vector<Operation> operations_;
  detail::GraphOptions options_;
};

}  // namespace cudnnkit::backend
