#pragma once

#include <cudnnkit/backend/target.hpp>
#include <optional>

#include "driver/device.hpp"
#include "driver/driver.hpp"

namespace cudnnkit::detail {

struct HandleState {
  HandleState() = default;
  HandleState(const HandleState&) = delete;
  HandleState& operator=(const HandleState&) = delete;
  ~HandleState();

  cudnnHandle_t raw = nullptr;
  std::optional<CudaContextId> owned_in;  // Empty for a handle that is borrowed.
  Card card;
  CUcontext cuda_context = nullptr;
};

const Card& card_of(const backend::Handle& handle);
// The one that was current when the handle was made or borrowed.
CUcontext cuda_context_of(const backend::Handle& handle);

// Tells an operation graph, heuristic, engine or plan descriptor which card it is for.
void set_target(backend::Descriptor& descriptor, const backend::Target& target);

}  // namespace cudnnkit::detail
