#include "driver/seam.hpp"

#include <cstdint>
#include <cstdlib>

namespace cudnnkit::detail {
namespace {

std::atomic<bool> exit_began{false};
std::atomic<std::uint64_t> watch_count{0};

}  // namespace

void report_release(const char* function) noexcept {
  if (Interceptor* const hook = interceptor.load(std::memory_order_acquire)) {
    hook->succeeded(function);
  }
}

void watch_for_exit() noexcept {
  // Exit handlers run last-in first-out, so ours must be newer than cuDNN's. Registering on the
  // first calls and then at each power of two keeps it so, with a bounded number of handlers.
  const std::uint64_t count = ++watch_count;
  if (count <= 32 || (count & (count - 1)) == 0) {
    static_cast<void>(std::atexit([] { exit_began = true; }));
  }
}

bool exiting() noexcept { return exit_began; }

}  // namespace cudnnkit::detail
