#include "core/interruption.hpp"

#include <utility>

namespace cudnnkit::detail {
namespace {

thread_local Interruptible* innermost = nullptr;

}  // namespace

Interruptible::Interruptible(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}

Interruptible::~Interruptible() { innermost = outer_; }

void Interruptible::check() {
  if (innermost != nullptr) innermost->check_();
}

}  // namespace cudnnkit::detail
