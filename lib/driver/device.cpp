#include "driver/device.hpp"

#include "core/footprint.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

void require_gpu() {
  int count = 0;
  const cudaError_t status = CK_CALL(cudaGetDeviceCount, &count);
  if (status == cudaSuccess && count > 0) return;
  static_cast<void>(cudaGetLastError());
  int driver = 0;
  if (CK_CALL(cudaDriverGetVersion, &driver) != cudaSuccess || driver == 0) {
    fail(ErrorKind::no_device,
         "there is no GPU to use: no NVIDIA driver is loaded (libcuda.so.1). Install one, or in a "
         "container pass the GPU through. Planning for a device profile needs no GPU.");
  }
  if (status == cudaErrorInsufficientDriver) {
    fail(ErrorKind::broken_installation, "the driver supports CUDA ", cuda_version(driver),
         ", but this program was built with CUDA ", cuda_version(CUDART_VERSION),
         ". Update the driver: CUDA 12 needs 525.60.13, and CUDA 13 needs 580. With a driver "
         "between those, build with CUDA 12.");
  }
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    fail(ErrorKind::no_device,
         "there is no GPU to use: the driver shows none. Check CUDA_VISIBLE_DEVICES and "
         "nvidia-smi.");
  }
  raise(status, "looking for a GPU");
}

Card current_card() {
  require_gpu();
  Card card;
  CK_CHECK(cudaGetDevice, &card.number);
  cudaDeviceProp properties{};
  CK_CHECK(cudaGetDeviceProperties, &properties, card.number);
  card.name = properties.name;
  card.capability = {properties.major, properties.minor};
  card.multiprocessors = properties.multiProcessorCount;
  return card;
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  CK_CHECK(cudaStreamIsCapturing, stream, &status);
  return status != cudaStreamCaptureStatusNone;
}

std::size_t free_device_bytes() noexcept {
  std::size_t free = 0;
  std::size_t total = 0;
  return CK_CALL(cudaMemGetInfo, &free, &total) == cudaSuccess ? free : 0;
}

std::string address_fault(const void* pointer, Alignment alignment) {
  if (pointer == nullptr) return "is bound to a null pointer.";
  if (address_of(pointer) % alignment.bytes == 0) return {};
  const std::size_t actual = address_of(pointer) & (~address_of(pointer) + 1);
  return cat("is misaligned: its pointer is aligned to ", actual, " bytes, not ", alignment.bytes,
             ". Align the pointer",
             alignment.of == Alignment::Of::workspace
                 ? ", as cudaMalloc does."
                 : cat(", or declare the tensor with an alignment of ", actual, "."));
}

std::string pointer_fault(const void* pointer, const PointerUse& use) {
  if (std::string fault = address_fault(pointer, use.alignment); !fault.empty()) return fault;
  cudaPointerAttributes attributes{};
  CK_CHECK(cudaPointerGetAttributes, &attributes, pointer);
  // Memory that a CUDA graph allocates is unknown to CUDA until the graph runs.
  if (attributes.type == cudaMemoryTypeUnregistered && !is_capturing(use.stream)) {
    return "is bound to a host pointer, or to memory that was freed. Copy the data to memory from "
           "cudaMalloc.";
  }
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != use.device) {
    return cat("is bound to memory of device ", attributes.device, ", but the work runs on device ",
               use.device, ". Copy the data over, or use a context of that device.");
  }
  return {};
}

}  // namespace cudnnkit::detail
