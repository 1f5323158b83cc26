#include "driver/capture.hpp"

#include <atomic>
#include <unordered_set>
#include <utility>

#include "driver/status.hpp"

namespace cudnnkit::detail {

namespace {

struct Kept {
  std::shared_ptr<const void> object;
  Kept* next = nullptr;
};

// A list of those whose graphs are gone.
std::atomic<Kept*> finished{nullptr};

void CUDART_CB finish(void* pointer) {
  auto* const kept = static_cast<Kept*>(pointer);
  kept->next = finished.load();
  while (!finished.compare_exchange_weak(kept->next, kept)) {
  }
}

}  // namespace

std::optional<Capture> capture_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  Capture capture;
  CK_CHECK(cudaStreamGetCaptureInfo, stream, &status, &capture.id, &capture.graph);
  if (status == cudaStreamCaptureStatusNone) return std::nullopt;
  return status == cudaStreamCaptureStatusActive ? capture : Capture{};
}

void keep_for_graph(cudaGraph_t graph, std::shared_ptr<const void> object) {
  auto kept = std::make_unique<Kept>(Kept{std::move(object)});
  cudaUserObject_t owner = nullptr;
  CK_CHECK(cudaUserObjectCreate, &owner, kept.get(), finish, 1, cudaUserObjectNoDestructorSync);
  static_cast<void>(kept.release());
  const cudaError_t status = CK_CALL(cudaGraphRetainUserObject, graph, owner, 1, 0);
  CK_RELEASE(cudaUserObjectRelease, owner, 1);
  require(status, "cudaGraphRetainUserObject");
}

void keep_for_graph(const Capture& capture, std::shared_ptr<const void> object) {
  thread_local unsigned long long last_capture = 0;
  thread_local std::unordered_set<const void*> kept_for_it;
  if (capture.graph == nullptr || !object) return;
  if (std::exchange(last_capture, capture.id) != capture.id) kept_for_it.clear();
  const void* const address = object.get();
  if (kept_for_it.count(address) > 0) return;
  keep_for_graph(capture.graph, std::move(object));
  kept_for_it.insert(address);
}

void release_after_graphs() noexcept {
  std::unique_ptr<Kept> kept(finished.exchange(nullptr));
  while (kept) kept.reset(kept->next);
}

}  // namespace cudnnkit::detail
