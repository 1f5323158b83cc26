#pragma once

#include <atomic>

// Every call into cuDNN, CUDA and NVRTC passes through here, so that tests can make it fail.
namespace cudnnkit::detail {

class Interceptor {
 public:
  virtual ~Interceptor() = default;
  // A status to return in place of making the call, or 0 to make it.
  virtual int before(const char* function) = 0;
  virtual void succeeded(const char* function) = 0;
};

inline std::atomic<Interceptor*> interceptor{nullptr};

template <class Call>
auto call_through_seam(const char* function, const Call& call) {
  using Status = decltype(call());
  Interceptor* const hook = interceptor.load(std::memory_order_acquire);
  if (hook == nullptr) return call();
  if (const int injected = hook->before(function)) return static_cast<Status>(injected);
  const Status status = call();
  if (status == Status{}) hook->succeeded(function);
  return status;
}

// Nothing can be done about a failed release, so it is always made and only reported.
void report_release(const char* function) noexcept;

// cuDNN loads its parts lazily, and they are torn down at exit before static objects made earlier.
// Call `watch_for_exit` after work that may load one; once `exiting`, release nothing.
void watch_for_exit() noexcept;
bool exiting() noexcept;

}  // namespace cudnnkit::detail

#define CK_CALL(function, ...) \
  ::cudnnkit::detail::call_through_seam(#function, [&] { return function(__VA_ARGS__); })

#define CK_RELEASE(function, ...)                  \
  do {                                             \
    if (::cudnnkit::detail::exiting()) break;      \
    static_cast<void>(function(__VA_ARGS__));      \
    ::cudnnkit::detail::report_release(#function); \
  } while (false)
