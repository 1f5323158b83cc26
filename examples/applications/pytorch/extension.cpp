// Binding C++ that uses cudnnkit to a PyTorch tensor. To call the library's own operations from
// PyTorch, the Python package is all that is needed.
//
// A tensor is a pointer, sizes and strides, and so is a cudnnkit view. Handing those over as they
// are is the whole binding: no .contiguous(), no transposing, and no copy through the host.
#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <cudnnkit/one_call.hpp>
#include <map>
#include <mutex>
#include <utility>

namespace ck = cudnnkit;

namespace {

// A context is too slow to make for each call. It is tied to one stream, so there is one for each
// stream that PyTorch makes current. `device` must be the current device.
ck::Context& current_context(c10::DeviceIndex device) {
  using Key = std::pair<c10::DeviceIndex, cudaStream_t>;
  static std::mutex mutex;
  static auto& contexts = *new std::map<Key, ck::Context>;  // CUDA may be gone by the exit.
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream(device).stream();
  const std::lock_guard lock{mutex};
  return contexts.try_emplace({device, stream}, stream).first->second;
}

// data_ptr() already includes the offset of a slice. Strides are in elements on both sides.
ck::View view_of(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.scalar_type() == at::kFloat, "this takes f32, not ", tensor.scalar_type());
  return {tensor.data_ptr(), ck::f32, tensor.sizes().vec(),
          ck::Layout::strided(tensor.strides().vec())};
}

// A cudnnkit::Error, such as for sizes that do not fit, reaches Python with the same message.
void multiply(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c) {
  const c10::DeviceGuard guard{c.device()};
  ck::matmul(current_context(c.device().index()), view_of(a), view_of(b), view_of(c));
}

}  // namespace

// (a!) tells PyTorch that the operator writes to c.
TORCH_LIBRARY(example, library) { library.def("matmul(Tensor a, Tensor b, Tensor(a!) c) -> ()"); }
TORCH_LIBRARY_IMPL(example, CUDA, library) { library.impl("matmul", &multiply); }
