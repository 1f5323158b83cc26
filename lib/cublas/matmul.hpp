#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "cublas/form.hpp"

namespace cudnnkit::detail {

// Of the cuBLASLt that cuDNN has loaded, such as 130100; 0 if it cannot be used.
std::size_t cublas_version();

// Why cuBLASLt may not run this matmul on such a card, if it may not.
Refusal unfit_for_cublas(const CublasForm& form, ComputeCapability card);

// One matmul on cuBLASLt, with its kernel chosen for the current device. It sums in f32 or f64
// throughout, never rounds to TF32 whatever the environment says, and repeats its bits. Threads may
// share it.
class CublasMatmul {
 public:
  // Throws library_call if cuBLASLt has no kernel whose workspace fits `room` bytes.
  CublasMatmul(const CublasForm& form, std::size_t room, CublasKernel kernel);
  CublasMatmul(const CublasMatmul&) = delete;
  CublasMatmul& operator=(const CublasMatmul&) = delete;
  ~CublasMatmul();

  std::size_t workspace_bytes() const;
  // `tensors` has the addresses of the form's tensors.
  void launch(void* const* tensors, void* workspace, cudaStream_t stream) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// How much of `room` it would use on the current device; empty if cuBLASLt cannot run it there.
std::optional<std::size_t> cublas_workspace(const CublasForm& form, std::size_t room);

}  // namespace cudnnkit::detail
