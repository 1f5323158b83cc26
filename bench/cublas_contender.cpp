#include <cublas_v2.h>

#include "contender.hpp"
#include "core/text.hpp"

namespace cudnnkit::bench {
namespace {

void require(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  detail::fail(ErrorKind::library_call, "cuBLAS: ", cublasGetStatusString(status));
}

cudaDataType_t cuda_type(DataType type) {
  if (type == f16) return CUDA_R_16F;
  return type == bf16 ? CUDA_R_16BF : CUDA_R_32F;
}

// cuBLAS is column-major, so it sees each matrix transposed and computes C' = B' A'.
struct Matrix {
  explicit Matrix(const PlainTensor& tensor)
      : node(tensor.node.value()), type(cuda_type(tensor.type)) {
    if (tensor.type == f64 || tensor.dims.size() != 3 ||
        (tensor.strides[1] != 1 && tensor.strides[2] != 1)) {
      detail::fail(ErrorKind::no_route, "the cuBLAS baseline does not take ", tensor.name);
    }
    const bool row_major = tensor.strides[2] == 1;
    operation = row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    leading = static_cast<int>(tensor.strides[row_major ? 1 : 2]);
    batch_stride = tensor.dims[0] == 1 ? 0 : tensor.strides[0];
  }

  detail::BufferId node;
  cudaDataType_t type;
  cublasOperation_t operation;
  int leading;
  long long batch_stride;
};

}  // namespace

Contender cublas(Arena& arena) {
  const Problem& problem = arena.problem();
  const Matrix a(problem.operand(0));
  const Matrix b(problem.operand(1));
  const Matrix c(problem.result());
  if (c.operation != CUBLAS_OP_N) detail::fail(ErrorKind::no_route, "the result is not row-major");
  const auto batch = static_cast<int>(problem.result().dims[0]);
  const auto m = static_cast<int>(problem.result().dims[1]);
  const auto n = static_cast<int>(problem.result().dims[2]);
  const auto k = static_cast<int>(problem.operand(0).dims[2]);
  const bool tf32 = arena.given.policy.precision() == Precision::tf32 && a.type == CUDA_R_32F;
  const cublasComputeType_t compute = tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;

  cublasHandle_t raw = nullptr;
  require(cublasCreate(&raw));
  const std::shared_ptr<cublasContext> handle(raw, cublasDestroy);
  require(cublasSetStream(raw, arena.stream.get()));
  int version = 0;
  require(cublasGetVersion(raw, &version));

  const auto bind = [=](const Pointers& at, const Scalars&) -> Run {
    return [=] {
      const float one = 1;
      const float zero = 0;
      if (batch == 1) {
        require(cublasGemmEx(handle.get(), b.operation, a.operation, n, m, k, &one, at[b.node],
                             b.type, b.leading, at[a.node], a.type, a.leading, &zero, at[c.node],
                             c.type, c.leading, compute, CUBLAS_GEMM_DEFAULT));
        return;
      }
      require(cublasGemmStridedBatchedEx(
          handle.get(), b.operation, a.operation, n, m, k, &one, at[b.node], b.type, b.leading,
          b.batch_stride, at[a.node], a.type, a.leading, a.batch_stride, &zero, at[c.node], c.type,
          c.leading, c.batch_stride, batch, compute, CUBLAS_GEMM_DEFAULT));
    };
  };
  return {bind, detail::cat("cuBLAS ", version, tf32 ? ", TF32" : "")};
}

}  // namespace cudnnkit::bench
