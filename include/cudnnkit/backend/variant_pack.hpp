#pragma once

#include <cstddef>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/backend/execution_plan.hpp>
#include <cudnnkit/backend/target.hpp>
#include <cudnnkit/backend/tensor.hpp>
#include <cudnnkit/export.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace cudnnkit::backend {

/// The pointers for one launch of one plan. It can be reused while they stay valid.
class VariantPack : public Object {
 public:
  const ExecutionPlan& plan() const { return plan_; }

 private:
  friend class VariantPackBuilder;
  VariantPack(const Descriptor& descriptor, const ExecutionPlan& plan)
      : Object(descriptor), plan_(plan) {}

  ExecutionPlan plan_;
};

class CUDNNKIT_API VariantPackBuilder {
 public:
  explicit VariantPackBuilder(const ExecutionPlan& plan) : plan_(plan) {}

  /// Gives a tensor its device memory.
  VariantPackBuilder& bind(const Tensor& tensor, void* pointer) & {
    return entries_.push_back({tensor, pointer, std::nullopt, Memory::writable}), *this;
  }
  VariantPackBuilder bind(const Tensor& tensor, void* pointer) && {
    return std::move(bind(tensor, pointer));
  }
  VariantPackBuilder& bind(const Tensor& tensor, std::nullptr_t) & {
    return bind(tensor, static_cast<void*>(nullptr));
  }
  VariantPackBuilder bind(const Tensor& tensor, std::nullptr_t) && {
    return std::move(bind(tensor, nullptr));
  }
  /// For a tensor that the graph only reads.
  VariantPackBuilder& bind(const Tensor& tensor, const void* pointer) & {
    return entries_.push_back({tensor, pointer, std::nullopt}), *this;
  }
  VariantPackBuilder bind(const Tensor& tensor, const void* pointer) && {
    return std::move(bind(tensor, pointer));
  }
  /// Gives a by-value tensor its number, which the pack stores in the tensor's type.
  VariantPackBuilder& value(const Tensor& tensor, long double number) & {
    return entries_.push_back({tensor, nullptr, number}), *this;
  }
  VariantPackBuilder value(const Tensor& tensor, long double number) && {
    return std::move(value(tensor, number));
  }
  /// Device memory of at least the plan's `workspace_size()`, aligned to 16 bytes or more.
  VariantPackBuilder& workspace(void* pointer, std::size_t bytes) & {
    return workspace_ = pointer, workspace_bytes_ = bytes, *this;
  }
  VariantPackBuilder workspace(void* pointer, std::size_t bytes) && {
    return std::move(workspace(pointer, bytes));
  }

  /// Throws invalid_binding for a binding that is missing, repeated, null, misaligned or not on
  /// the plan's device, an output that overlaps another tensor, or too small a workspace.
  [[nodiscard]] VariantPack build() const;

 private:
  enum class Memory { read_only, writable };
  struct Entry {
    Tensor tensor;
    const void* pointer;
    std::optional<long double> number;
    Memory memory = Memory::read_only;
  };

  ExecutionPlan plan_;
  std::vector<Entry> entries_;
  void* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
};

/// Queues the pack's plan on the handle's stream, and returns without waiting.
CUDNNKIT_API void execute(const Handle& handle, const VariantPack& pack);

/// Adds the launch to an empty CUDA graph, with no stream capture. It needs cuDNN 9.5, and an
/// engine with the note SUPPORTS_CUDA_GRAPH_NATIVE_API; for any other, capture `execute`.
CUDNNKIT_API void populate_cuda_graph(const Handle& handle, const VariantPack& pack,
                                      cudaGraph_t graph);
/// Gives a graph that was populated from the same plan the pointers of this pack.
CUDNNKIT_API void update_cuda_graph(const Handle& handle, const VariantPack& pack,
                                    cudaGraph_t graph);

}  // namespace cudnnkit::backend
