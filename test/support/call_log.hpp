#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "seam/seam.hpp"

namespace cudnnkit::test {

// One call to fail: the function's call number `occurrence`, counted from 0.
struct Fault {
  std::string function;
  long occurrence = 0;
  int status = 0;
};

// Counts the library's calls into cuDNN, CUDA and NVRTC while it lives. For one thread.
class CallLog : public detail::Interceptor {
 public:
  using Counts = std::map<std::string, long, std::less<>>;

  explicit CallLog(std::optional<Fault> fault = {}) : fault_(std::move(fault)) {
    detail::interceptor = this;
  }
  ~CallLog() override { detail::interceptor = nullptr; }
  CallLog(const CallLog&) = delete;
  CallLog& operator=(const CallLog&) = delete;

  int before(const char* function) override {
    const long occurrence = entry(attempts_, function)++;
    if (!fault_ || fault_->occurrence != occurrence || fault_->function != function) return 0;
    injected_ = true;
    return fault_->status;
  }
  void succeeded(const char* function) override { ++entry(successes_, function); }

  // Releases cannot be made to fail, so they are only among the successes.
  const Counts& attempts() const { return attempts_; }
  const Counts& successes() const { return successes_; }
  bool injected() const { return injected_; }

  // Successful calls of the functions whose names contain `part`.
  long count(std::string_view part) const {
    long total = 0;
    for (const auto& [function, calls] : successes_) {
      if (function.find(part) != std::string::npos) total += calls;
    }
    return total;
  }

  // The kinds of object that were not released as often as they were made; empty if none.
  std::string leaks() const {
    std::string text;
    for (const auto& [make, release] : pairs) {
      const long left = count(make) - count(release);
      if (left != 0) text += std::string(make) + ": " + std::to_string(left) + " left; ";
    }
    return text;
  }

 private:
  static constexpr std::pair<const char*, const char*> pairs[] = {
      {"cudnnBackendCreateDescriptor", "cudnnBackendDestroyDescriptor"},
      {"cudnnCreate", "cudnnDestroy"},
      {"cudaMalloc", "cudaFree"},
      {"cudaEventCreate", "cudaEventDestroy"},
      {"cudaStreamCreate", "cudaStreamDestroy"},
      {"nvrtcCreateProgram", "nvrtcDestroyProgram"},
  };

  // Allocates only on a function's first call, so that a test can count the library's allocations.
  static long& entry(Counts& counts, const char* function) {
    const auto found = counts.find(std::string_view(function));
    return found != counts.end() ? found->second : counts[function];
  }

  std::optional<Fault> fault_;
  bool injected_ = false;
  Counts attempts_;
  Counts successes_;
};

}  // namespace cudnnkit::test
