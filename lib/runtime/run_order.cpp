#include "runtime/run_order.hpp"

namespace cudnnkit::detail {

// It waits even on what looks like the same stream, since a new stream may have an old one's
// address.
void RunOrder::before(cudaStream_t stream, const std::optional<Capture>& capture) const {
  if (capture && capture->id != capture_id_) return;
  CK_CHECK(cudaStreamWaitEvent, stream, (capture ? last_captured_ : *last_run_).raw(), 0);
}

void RunOrder::after(cudaStream_t stream, const std::optional<Capture>& capture) {
  (capture ? last_captured_ : *last_run_).record(stream);
  if (capture) capture_id_ = capture->id;
}

}  // namespace cudnnkit::detail
