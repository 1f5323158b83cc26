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

struct Alignment {
  // A tensor's alignment is the caller's own promise, and a workspace's is not theirs to change.
  enum class Of { tensor, workspace };
  std::size_t bytes;
  Of of = Of::tensor;
};

// Where a pointer is meant to be used.
struct PointerUse {
  int device;
  Alignment alignment;
  cudaStream_t stream;
};

// What is wrong with the pointer, as the rest of a sentence about its tensor; empty if nothing.
std::string pointer_fault(const void* pointer, const PointerUse& use);
// The part of that which needs no GPU: null or misaligned.
std::string address_fault(const void* pointer, Alignment alignment);

}  // namespace cudnnkit::detail
