#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstddef>
#include <cudnnkit/allocator.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/plan_cache.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace cudnnkit {

namespace detail {
struct Access;
class ContextState;
}  // namespace detail

/// What a context borrows from its caller. Anything lent must outlive the context.
class ContextOptions {
 public:
  /// Default: the default stream.
  ContextOptions& stream(cudaStream_t stream) & { return stream_ = stream, *this; }
  ContextOptions stream(cudaStream_t stream) && { return std::move(this->stream(stream)); }
  /// Launch through this handle, on whatever stream it has at the time; `stream` is then unused.
  /// Runs that use the workspace follow one another, whatever their streams.
  ContextOptions& handle(cudnnHandle_t handle) & { return handle_ = handle, *this; }
  ContextOptions handle(cudnnHandle_t handle) && { return std::move(this->handle(handle)); }
  ContextOptions& allocator(std::shared_ptr<Allocator> allocator) & {
    return allocator_ = std::move(allocator), *this;
  }
  ContextOptions allocator(std::shared_ptr<Allocator> allocator) && {
    return std::move(this->allocator(std::move(allocator)));
  }
  /// Use this as the only workspace, aligned to 256 bytes. Plans are compiled to fit it.
  ContextOptions& workspace(void* pointer, std::size_t bytes) & {
    return workspace_ = Memory{pointer, bytes}, *this;
  }
  ContextOptions workspace(void* pointer, std::size_t bytes) && {
    return std::move(workspace(pointer, bytes));
  }
  /// Default: a cache of the context's own, from PlanCache::with_default_store.
  ContextOptions& cache(const PlanCache& cache) & { return cache_ = cache, *this; }
  ContextOptions cache(const PlanCache& cache) && { return std::move(this->cache(cache)); }

 private:
  friend class detail::ContextState;
  struct Memory {
    void* pointer;
    std::size_t bytes;
  };

  cudaStream_t stream_ = nullptr;
  cudnnHandle_t handle_ = nullptr;
  std::shared_ptr<Allocator> allocator_;
  std::optional<Memory> workspace_;
  std::optional<PlanCache> cache_;
};

/// One stream of work on the device that is current at construction, with its cuDNN handle,
/// workspace and plan cache. Threads that share a context take turns; give each its own to overlap.
class CUDNNKIT_API Context {
 public:
  /// Throws no_device, or broken_installation if the libraries cannot serve the card.
  explicit Context(cudaStream_t stream = nullptr);
  explicit Context(const ContextOptions& options);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  cudaStream_t stream() const;
  /// The CUDA device number.
  int device() const;
  /// The handle that work is launched through.
  cudnnHandle_t raw() const;
  PlanCache cache() const;
  /// Waits for the stream. Throws device_fault if the work failed, and invalid_binding if a run met
  /// an index out of range.
  void synchronize() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::ContextState> state_;
};

/// Whether a driver and at least one GPU are present.
CUDNNKIT_API bool gpu_present() noexcept;

}  // namespace cudnnkit
