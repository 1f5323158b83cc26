#include "driver/status.hpp"

#include <array>

#include "core/text.hpp"
#include "driver/libraries.hpp"

namespace cudnnkit::detail {
namespace {

ErrorKind kind_of(cudnnStatus_t status) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_EXECUTION_FAILED)
    return ErrorKind::device_fault;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
    return ErrorKind::out_of_memory;
#if CUDNN_VERSION >= 90200
  if (status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED) return ErrorKind::broken_installation;
#endif

  if (status == CUDNN_STATUS_ALLOC_FAILED) return ErrorKind::out_of_memory;
  if (status == CUDNN_STATUS_VERSION_MISMATCH) return ErrorKind::broken_installation;
  return ErrorKind::library_call;
}

ErrorKind kind_of(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return ErrorKind::out_of_memory;
    case cudaErrorNoDevice:
    case cudaErrorStubLibrary:
      return ErrorKind::no_device;
    case cudaErrorInsufficientDriver:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorNoKernelImageForDevice:
      return ErrorKind::broken_installation;
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorECCUncorrectable:
      return ErrorKind::device_fault;
    case cudaErrorStreamCaptureUnsupported:
    case cudaErrorStreamCaptureImplicit:
      return ErrorKind::invalid_use;
    default:
      return ErrorKind::library_call;
  }
}

std::string advice(ErrorKind kind) {
  if (kind == ErrorKind::broken_installation) {
    const std::vector<Unloadable>& missing = unloadable_libraries();
    return missing.empty() ? " Run `cudnnkit doctor` for the cause." : " " + fault_of(missing[0]);
  }
  if (kind == ErrorKind::out_of_memory)
    return " Free device memory; nvidia-smi shows who holds it.";
  if (kind == ErrorKind::invalid_use) {
    return " A CUDA graph is being captured, which this call cannot be part of. Make it before the "
           "capture begins.";
  }
  if (kind != ErrorKind::device_fault) return "";
  return " The fault may come from earlier work on the GPU; compute-sanitizer can find it.";
}

}  // namespace

std::string take_cudnn_error_text() {
  std::array<char, 2048> text{};
  cudnnGetLastErrorString(text.data(), text.size() - 1);
  return text.data();
}

std::string first_reason(const std::string& text) {
  constexpr std::string_view marker = "Reason: ";
  const std::size_t found = text.find(marker);
  const std::size_t begin = found == std::string::npos ? 0 : found + marker.size();
  return text.substr(begin, text.find('\n', begin) - begin);
}

bool is_verdict(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED) return true;
  const int category = CUDNN_STATUS_CATEGORY(status);
  return category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM;
}

void raise(cudnnStatus_t status, const std::string& doing) {
  const std::string reason = first_reason(take_cudnn_error_text());
  const ErrorKind kind = kind_of(status);
  throw Error(kind,
              cat(doing, ": ", cudnnGetErrorString(status),
                  reason.empty() ? "" : cat(", cuDNN says \"", reason, "\""), ".", advice(kind)),
              status);
}

void raise(cudaError_t status, const std::string& doing) {
  // Reported here, so it must not surface again in the host program's next check.
  static_cast<void>(cudaGetLastError());
  const ErrorKind kind = kind_of(status);
  fail(kind, doing, ": ", cudaGetErrorName(status), ", ", cudaGetErrorString(status), ".",
       advice(kind));
}

}  // namespace cudnnkit::detail
