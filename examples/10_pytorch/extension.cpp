// cudnnkit behind PyTorch operators. Autograd is added in cudnnkit_torch.py.
//
// A PyTorch tensor is a pointer, sizes and strides, and so is a cudnnkit view. Handing those over
// as they are is the whole binding: no .contiguous(), no transposing to suit a column-major
// library, and no copy through the host.
#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <cstddef>
#include <cstdint>
#include <cudnnkit/one_call.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace ck = cudnnkit;

namespace {

// Workspace comes from PyTorch's pool, so that two pools do not compete for the card's memory.
// The pool reuses a block only on the stream that it was taken for, which makes an early free safe.
class TorchAllocator : public ck::Allocator {
 public:
  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    try {
      return c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(bytes, stream);
    } catch (const c10::OutOfMemoryError&) {
      return nullptr;
    }
  }
  void deallocate(void* pointer, std::size_t /*bytes*/, cudaStream_t /*stream*/) noexcept override {
    c10::cuda::CUDACachingAllocator::raw_delete(pointer);
  }
};

// A context holds a cuDNN handle, workspace and plans, all too slow to make for each call. It is
// tied to one stream, so there is one for each stream that PyTorch makes current.
class Contexts {
 public:
  /// `device` must be the current device.
  ck::Context& current(c10::DeviceIndex device) {
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream(device).stream();
    const std::lock_guard lock{mutex_};  // Backward passes run on threads of their own.
    auto found = contexts_.find({device, stream});
    if (found == contexts_.end()) {
      ck::Context context{ck::ContextOptions{}.stream(stream).allocator(allocator_).cache(plans_)};
      found = contexts_.emplace(Key{device, stream}, std::move(context)).first;
    }
    return found->second;
  }

 private:
  using Key = std::pair<c10::DeviceIndex, cudaStream_t>;

  std::mutex mutex_;
  std::shared_ptr<ck::Allocator> allocator_ = std::make_shared<TorchAllocator>();
  // Shared, so that a new stream does not plan again.
  ck::PlanCache plans_ = ck::PlanCache::with_default_store();
  std::map<Key, ck::Context> contexts_;
};

ck::DataType type_of(const at::Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kHalf:
      return ck::f16;
    case at::kBFloat16:
      return ck::bf16;
    case at::kFloat:
      return ck::f32;
    case at::kDouble:
      return ck::f64;
    default:
      TORCH_CHECK(false, "cudnnkit takes floating-point tensors, not ", tensor.scalar_type());
  }
}

// data_ptr() already includes the offset of a slice. Strides are in elements on both sides.
ck::View view_of(const at::Tensor& tensor) {
  return {tensor.data_ptr(), type_of(tensor), tensor.sizes().vec(),
          ck::Layout::strided(tensor.strides().vec())};
}

// Calls `operation(context, a, b, out)` on the tensors' device and PyTorch's current stream.
// A cudnnkit::Error reaches Python as a RuntimeError with the same message.
template <class Operation>
void launch(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out,
            const Operation& operation) {
  TORCH_CHECK(a.device() == out.device() && b.device() == out.device(),
              "the tensors must be on one GPU, not on ", a.device(), " and ", b.device());
  // Never destroyed: at exit, CUDA and PyTorch's pool may be gone before this would be.
  static auto* const contexts = new Contexts;
  const c10::DeviceGuard guard{out.device()};
  // The guard does nothing if the device number is already right, but a thread that is new to
  // CUDA, as autograd's may be, still has to be bound to the device.
  C10_CUDA_CHECK(cudaSetDevice(out.device().index()));
  operation(contexts->current(out.device().index()), view_of(a), view_of(b), view_of(out));
}

void multiply(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c) {
  launch(a, b, c,
         [](ck::Context& context, const auto&... views) { ck::matmul(context, views...); });
}

// ck::conv, ck::dgrad and ck::wgrad have one signature: two inputs, the output, the geometry.
template <auto function>
void convolve(const at::Tensor& a, const at::Tensor& b, const at::Tensor& out,
              at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation,
              std::int64_t groups) {
  ck::Conv conv;
  conv.stride(stride.vec()).padding(padding.vec()).dilation(dilation.vec()).groups(groups);
  launch(a, b, out, [&](ck::Context& context, const auto&... views) {
    const bool must_repeat =
        at::globalContext().deterministicAlgorithms() || at::globalContext().deterministicCuDNN();
    const auto determinism = must_repeat ? ck::Determinism::required : ck::Determinism::any;
    function(context, views..., conv, ck::Policy{}.determinism(determinism), ck::Blend{});
  });
}

}  // namespace

// Python allocates each result, and (a!) tells PyTorch that the operator writes to it.
TORCH_LIBRARY(cudnnkit, library) {
  const std::string geometry = ", int[] stride, int[] padding, int[] dilation, int groups) -> ()";
  library.def("matmul(Tensor a, Tensor b, Tensor(a!) c) -> ()");
  library.def(("conv(Tensor x, Tensor w, Tensor(a!) y" + geometry).c_str());
  library.def(("dgrad(Tensor dy, Tensor w, Tensor(a!) dx" + geometry).c_str());
  library.def(("wgrad(Tensor x, Tensor dy, Tensor(a!) dw" + geometry).c_str());
}

TORCH_LIBRARY_IMPL(cudnnkit, CUDA, library) {
  library.impl("matmul", &multiply);
  library.impl("conv", &convolve<ck::conv>);
  library.impl("dgrad", &convolve<ck::dgrad>);
  library.impl("wgrad", &convolve<ck::wgrad>);
}
