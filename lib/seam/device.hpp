#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cudnnkit/device_profile.hpp>
#include <string>

namespace cudnnkit::detail {

struct Card {
  int number = 0;
  std::string name;
  ComputeCapability capability;
  int multiprocessors = 0;
};

// Throws no_device, or broken_installation if the driver is too old for the CUDA runtime.
void require_gpu();
Card current_card();
bool is_capturing(cudaStream_t stream);
// 0 if CUDA will not say.
std::size_t free_device_bytes() noexcept;

// Makes a device current on this thread, and puts the earlier one back.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int device_;
  int earlier_ = 0;
};

// Where a pointer is meant to be used.
struct PointerUse {
  int device;
  std::size_t alignment;
  cudaStream_t stream;
};

// What is wrong with the pointer, as the rest of a sentence about its tensor; empty if nothing.
std::string pointer_fault(const void* pointer, const PointerUse& use);
// The part of that which needs no GPU: null or misaligned.
std::string address_fault(const void* pointer, std::size_t alignment);

}  // namespace cudnnkit::detail
