#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <nvrtc.h>

#include <set>

#include "support/call_log.hpp"

namespace cudnnkit::test {

// A failure that says nothing about the problem or the health of the device.
inline int passing_failure(const std::string& function) {
  if (function.rfind("cudnn", 0) == 0) return CUDNN_STATUS_INTERNAL_ERROR;
  if (function.rfind("nvrtc", 0) == 0) return NVRTC_ERROR_INTERNAL_ERROR;
  return function == "cudaMalloc" ? cudaErrorMemoryAllocation : cudaErrorUnknown;
}

// Does some work under a fault, checks the outcome, and returns how often each call was tried.
using Trial = std::function<CallLog::Counts(const Fault&)>;

// Fails each function's first call, then about `samples` of its later ones. Returns the functions.
inline std::set<std::string> sweep(const Trial& trial, long samples) {
  // With no dry run first, since what a process keeps, such as a compiled kernel, is made once.
  std::set<std::string> functions;
  CallLog::Counts counts;
  for (bool found = true; found;) {
    found = false;
    counts = trial([&](const std::string& function, long) {
      if (found || !functions.insert(function).second) return 0;
      found = true;
      return passing_failure(function);
    });
  }
  for (const auto& [function, count] : counts) {
    std::set<long> occurrences;
    for (long i = 1; i <= samples / 4; ++i) occurrences.insert({i, count - i});
    for (long i = 1; i < samples / 2; ++i) occurrences.insert(count * i / (samples / 2));
    for (const long occurrence : occurrences) {
      if (occurrence <= 0 || occurrence >= count) continue;
      trial(failing(function, occurrence, passing_failure(function)));
    }
  }
  return functions;
}

}  // namespace cudnnkit::test
