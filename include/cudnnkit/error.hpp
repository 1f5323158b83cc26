#pragma once

#include <cudnn.h>

#include <cudnnkit/export.hpp>
#include <stdexcept>
#include <string>

namespace cudnnkit {

/// What went wrong, for code to switch on. Later releases may add kinds.
enum class ErrorKind {
  invalid_problem,      ///< Sizes, layouts, types or options break a rule.
  invalid_binding,      ///< A pointer, scalar or workspace is missing or unusable.
  invalid_use,          ///< A moved-from object, or objects that do not belong together.
  no_route,             ///< The problem is valid, but nothing runs it under the policy.
  out_of_memory,        ///< The message gives the bytes needed and free.
  no_device,            ///< There is no GPU, or no driver.
  broken_installation,  ///< Libraries are missing, mixed, or too new for the card.
  device_fault,         ///< The GPU reported a fault. The CUDA context may be lost.
  library_call,         ///< cuDNN, CUDA or NVRTC refused a call for another reason.
  non_finite,           ///< With NonFinite::located, a step wrote a NaN or an infinity.
};

/// The one exception type of the library. `what()` says what to change.
class CUDNNKIT_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, cudnnStatus_t status = CUDNN_STATUS_SUCCESS)
      : std::runtime_error(message), kind_(kind), status_(status) {}

  ErrorKind kind() const noexcept { return kind_; }
  /// The status of the cuDNN call that failed, or CUDNN_STATUS_SUCCESS if none did.
  cudnnStatus_t cudnn_status() const noexcept { return status_; }

 private:
  ErrorKind kind_;
  cudnnStatus_t status_;
};

}  // namespace cudnnkit
