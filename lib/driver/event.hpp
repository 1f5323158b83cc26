#pragma once

#include <cuda_runtime_api.h>

#include "driver/status.hpp"

namespace cudnnkit::detail {

// A point in a stream, for timing.
class Event {
 public:
  Event() { CK_CHECK(cudaEventCreate, &raw_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { CK_RELEASE(cudaEventDestroy, raw_); }

  void record(cudaStream_t stream) const { CK_CHECK(cudaEventRecord, raw_, stream); }

  // Waits for this event.
  double microseconds_since(const Event& start) const {
    float milliseconds = 0;
    CK_CHECK(cudaEventSynchronize, raw_);
    CK_CHECK(cudaEventElapsedTime, &milliseconds, start.raw_, raw_);
    return 1000.0 * milliseconds;
  }

 private:
  cudaEvent_t raw_ = nullptr;
};

}  // namespace cudnnkit::detail
