#pragma once

#include <cuda_runtime_api.h>

#include "driver/cuda_context.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {

// A point in a stream.
class Event {
 public:
  enum class Use { timing, ordering };

  Event() : Event(Use::timing) {}
  explicit Event(Use use) {
    CK_CHECK(cudaEventCreateWithFlags, &raw_,
             use == Use::timing ? cudaEventDefault : cudaEventDisableTiming);
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    if (!context_.has_ended()) CK_RELEASE(cudaEventDestroy, raw_);
  }

  cudaEvent_t raw() const { return raw_; }
  void record(cudaStream_t stream) const { CK_CHECK(cudaEventRecord, raw_, stream); }

  // Waits for this event.
  double microseconds_since(const Event& start) const {
    float milliseconds = 0;
    CK_CHECK(cudaEventSynchronize, raw_);
    CK_CHECK(cudaEventElapsedTime, &milliseconds, start.raw_, raw_);
    return 1000.0 * milliseconds;
  }

 private:
  CudaContext context_ = CudaContext::current();
  cudaEvent_t raw_ = nullptr;
};

}  // namespace cudnnkit::detail
