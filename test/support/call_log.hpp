#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/seam.hpp"

namespace cudnnkit::test {

// The status to give in place of a function's call number `occurrence`, from 0; or 0 to make it.
using Fault = std::function<int(const std::string& function, long occurrence)>;

inline Fault failing(const std::string& name, long number, int status) {
  return [=](const std::string& function, long occurrence) {
    return function == name && occurrence == number ? status : 0;
  };
}

// Counts the library's calls into cuDNN, CUDA and NVRTC while it lives. Read it when no thread is
// in the library.
class CallLog : public detail::Interceptor {
 public:
  using Counts = std::map<std::string, long>;

  explicit CallLog(Fault fault = {}) : fault_(std::move(fault)) { detail::interceptor = this; }
  ~CallLog() override { detail::interceptor = nullptr; }
  CallLog(const CallLog&) = delete;
  CallLog& operator=(const CallLog&) = delete;

  int before(const char* function) override {
    const std::lock_guard lock(mutex_);
    const long occurrence = attempts_[function]++;
    const int status = fault_ ? fault_(function, occurrence) : 0;
    if (status != 0) failed_ = std::string(function) + " #" + std::to_string(occurrence);
    return status;
  }
  void succeeded(const char* function) override {
    const std::lock_guard lock(mutex_);
    ++successes_[function];
  }

  // Releases cannot be made to fail, so they are not among these.
  const Counts& attempts() const { return attempts_; }
  // The last call that was made to fail; empty if none.
  const std::string& failed() const { return failed_; }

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
      {"cuModuleLoad", "cuModuleUnload"},
      {"nvrtcCreateProgram", "nvrtcDestroyProgram"},
  };

  std::recursive_mutex mutex_;
  Fault fault_;
  std::string failed_;
  Counts attempts_;
  Counts successes_;
};

}  // namespace cudnnkit::test
