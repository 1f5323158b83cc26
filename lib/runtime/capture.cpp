#include "runtime/capture.hpp"

#include "driver/status.hpp"

namespace cudnnkit::detail {

std::optional<Capture> capture_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  Capture capture;
  CK_CHECK(cudaStreamGetCaptureInfo, stream, &status, &capture.id, &capture.graph);
  if (status == cudaStreamCaptureStatusNone) return std::nullopt;
  return status == cudaStreamCaptureStatusActive ? capture : Capture{};
}

void GraphWatch::add(const Capture& capture) {
  using Token = std::shared_ptr<const char>;
  if (capture.graph == nullptr || last_added_ == capture.id) return;
  if (!token_) token_ = std::make_shared<const char>();

  auto copy = std::make_unique<Token>(token_);
  const cudaHostFn_t destroy = [](void* token) { delete static_cast<Token*>(token); };
  cudaUserObject_t object = nullptr;
  CK_CHECK(cudaUserObjectCreate, &object, copy.get(), destroy, 1, cudaUserObjectNoDestructorSync);
  static_cast<void>(copy.release());
  const cudaError_t status = CK_CALL(cudaGraphRetainUserObject, capture.graph, object, 1, 0);
  CK_RELEASE(cudaUserObjectRelease, object, 1);
  require(status, "cudaGraphRetainUserObject");
  last_added_ = capture.id;
}

}  // namespace cudnnkit::detail
