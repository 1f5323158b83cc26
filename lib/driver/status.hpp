#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cudnnkit/error.hpp>
#include <string>

#include "driver/seam.hpp"

// Turning statuses into errors.
namespace cudnnkit::detail {

// `doing` starts the message. cuDNN's own text is read, which also clears it.
[[noreturn]] void raise(cudnnStatus_t status, const std::string& doing);
[[noreturn]] void raise(cudaError_t status, const std::string& doing);

// Reads and clears cuDNN's text for its last failure on this thread.
std::string take_cudnn_error_text();
// The first reason that cuDNN's text gives, which is the most specific.
std::string first_reason(const std::string& text);
// Whether the status is cuDNN's verdict on the problem, and so would be the same next time.
bool is_verdict(cudnnStatus_t status);

template <class Status>
void require(Status status, const char* doing) {
  if (status != Status{}) raise(status, doing);
}

}  // namespace cudnnkit::detail

#define CK_CHECK(function, ...) \
  ::cudnnkit::detail::require(CK_CALL(function, __VA_ARGS__), #function)
