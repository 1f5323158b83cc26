#include "driver/cudnn_log.hpp"

#include <cudnn.h>

#include <atomic>
#include <cstring>
#include <mutex>

#include "driver/seam.hpp"

namespace cudnnkit::detail {
namespace {

// Static and atomic: another thread may still be inside the callback after it is taken down.
std::atomic<unsigned> host_mask{0};
std::atomic<void*> host_data{nullptr};
std::atomic<cudnnCallback_t> host_callback{nullptr};
thread_local std::string* collected = nullptr;

void collect(cudnnSeverity_t severity, void*, const cudnnDebug_t* debug, const char* message) {
  const cudnnCallback_t forward = host_callback;
  if (forward != nullptr && (host_mask & (1U << severity)) != 0) {
    forward(severity, host_data, debug, message);
  }
  if (collected == nullptr || severity == CUDNN_SEV_INFO) return;
  // Lines end in a NUL, and the message in a second one.
  for (; *message != '\0'; message += std::strlen(message) + 1) {
    collected->append(message).push_back('\n');
  }
}

struct Restore {
  ~Restore() {
    collected = nullptr;
    // cuDNN turns errors on whatever the mask, and prints them if there is no callback. So where
    // logging was off, ours stays to swallow them.
    const cudnnCallback_t host = host_callback;
    static_cast<void>(cudnnSetCallback(host_mask, host_data, host != nullptr ? host : collect));
  }
};

}  // namespace

std::string cudnn_warnings_during(const std::function<void()>& work) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  unsigned mask = 0;
  void* data = nullptr;
  cudnnCallback_t callback = nullptr;
  std::string log;
  if (CK_CALL(cudnnGetCallback, &mask, &data, &callback) != CUDNN_STATUS_SUCCESS ||
      (mask != 0 && callback == nullptr)) {
    work();
    return log;
  }
  if (callback == collect) {
    mask = 0;
    callback = nullptr;
  }
  host_mask = mask;
  host_data = data;
  host_callback = callback;
  {
    const Restore restore;
    collected = &log;
    // If this fails there is no log, which costs only detail.
    CK_CALL(cudnnSetCallback, mask | CUDNN_SEV_ERROR_EN | CUDNN_SEV_WARNING_EN, nullptr, collect);
    work();
  }
  return log;
}

}  // namespace cudnnkit::detail
