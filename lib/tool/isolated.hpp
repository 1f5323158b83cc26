#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

// Work in child processes, so that a crash, a hang or a device fault costs only one item. The
// parent must not have started CUDA, which does not survive a fork.
namespace cudnnkit::detail {

struct Answer {
  enum class Process { sound, spoilt };  // A spoilt one is replaced before the next item.

  std::string line;  // With no line break in it.
  Process process = Process::sound;
};

struct IsolatedWork {
  // Runs in a child, for the items 0, 1, ... until it returns nothing.
  std::function<std::optional<Answer>(std::size_t item)> work;
  // For each item the parent calls one of these two, in order.
  std::function<void(std::size_t item, const std::string& line)> answered;
  std::function<void(std::size_t item, const std::string& cause)> lost;
  std::chrono::milliseconds patience;  // For one item.
};

void run_isolated(const IsolatedWork& job);

}  // namespace cudnnkit::detail
