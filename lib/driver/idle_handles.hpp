#pragma once

#include <cudnn.h>

#include "driver/cuda_context.hpp"

// cuDNN's manual says that cudnnDestroy synchronises the device. That would spoil a capture on any
// thread, and no call tells whether there is one. So a handle that is no longer needed waits here
// for its next user.
namespace cudnnkit::detail {

// Null if that context has none.
cudnnHandle_t take_idle_handle(CudaContext::Id context);
void leave_idle_handle(CudaContext::Id context, cudnnHandle_t handle) noexcept;

}  // namespace cudnnkit::detail
