#pragma once

#include <cudnnkit/backend/target.hpp>
#include <utility>

#include "driver/cuda_context.hpp"
#include "driver/device.hpp"

namespace cudnnkit::detail {

struct HandleState {
  HandleState(Card card, const CudaContext& cuda_context)
      : card(std::move(card)), cuda_context(cuda_context) {}
  HandleState(const HandleState&) = delete;
  HandleState& operator=(const HandleState&) = delete;
  ~HandleState();

  cudnnHandle_t raw = nullptr;
  bool borrowed = false;
  Card card;
  CudaContext cuda_context;
};

const Card& card_of(const backend::Handle& handle);
// The one that was current when the handle was made or borrowed.
const CudaContext& cuda_context_of(const backend::Handle& handle);

// Tells an operation graph, heuristic, engine or plan descriptor which card it is for.
void set_target(backend::Descriptor& descriptor, const backend::Target& target);

}  // namespace cudnnkit::detail
