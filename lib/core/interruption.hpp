#pragma once

#include <functional>

namespace cudnnkit::detail {

// While it lives, the long work of this thread calls `check` now and then, and ends if that throws.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> check);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

  // Call it only where an exception leaves nothing half done.
  static void check();

 private:
  std::function<void()> check_;
  Interruptible* outer_;
};

}  // namespace cudnnkit::detail
