#include "driver/device_memory.hpp"

#include <algorithm>
#include <mutex>

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {

DeviceMemory::DeviceMemory(MemorySource source, std::size_t bytes) : DeviceMemory() {
  if (bytes == 0) return;
  source_ = std::move(source);
  context_ = CudaContext::current();
  const RelaxedCapture relaxed;
  if (source_.allocator) {
    data_ = source_.allocator->allocate(bytes, source_.stream);
  } else if (const cudaError_t status = CK_CALL(cudaMalloc, &data_, bytes); status != cudaSuccess) {
    data_ = nullptr;
    if (status != cudaErrorMemoryAllocation) raise(status, "cudaMalloc");
    static_cast<void>(cudaGetLastError());
  }
  if (data_ == nullptr && source_.allocator) {
    fail(ErrorKind::out_of_memory, "out of device memory: the plan needs ", bytes_text(bytes),
         ", which the context's allocator refused. Give the allocator more room, or use a smaller "
         "batch.");
  }
  if (data_ == nullptr) {
    fail(ErrorKind::out_of_memory, "out of device memory: the plan needs ", bytes_text(bytes),
         " and ", bytes_text(free_device_bytes()), " are free. Free some, or use a smaller batch.");
  }
  size_ = bytes;
  if (address_of(data_) % workspace_alignment != 0) {
    fail(ErrorKind::invalid_use, "the allocator gave memory that is not aligned to ",
         workspace_alignment, " bytes.");
  }
}

DeviceMemory& DeviceMemory::operator=(DeviceMemory&& other) noexcept {
  std::swap(source_, other.source_);
  std::swap(last_uses_, other.last_uses_);
  std::swap(context_, other.context_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

void DeviceMemory::used_until(const std::shared_ptr<const Event>& event) {
  static std::mutex mutex;
  if (!source_.allocator) return;  // cudaFree waits by itself.
  const std::lock_guard lock(mutex);
  if (std::count(last_uses_.begin(), last_uses_.end(), event) == 0) last_uses_.push_back(event);
}

DeviceMemory::~DeviceMemory() {
  if (data_ == nullptr || exiting() || context_->has_ended()) return;
  const DeviceScope scope(*context_, std::nothrow);
  if (source_.allocator) {
    for (const auto& event : last_uses_) static_cast<void>(cudaEventSynchronize(event->raw()));
    source_.allocator->deallocate(data_, size_,
                                  last_uses_.empty() ? source_.stream : cudaStreamPerThread);
  } else {
    CK_RELEASE(cudaFree, data_);
  }
}

}  // namespace cudnnkit::detail
