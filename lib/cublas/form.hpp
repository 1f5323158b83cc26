#pragma once

#include "ir/region.hpp"

// A matmul as cuBLASLt states it, in column-major matrices.
namespace cudnnkit::detail {

// As it lies in memory.
struct CublasMatrix {
  enum class Use { as_is, transposed };

  TensorView view;
  Use use = Use::as_is;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t column_stride = 0;
};

// result = activation(left * right + bias), with one bias for each row.
struct CublasForm {
  enum class Activation { none, gelu_tanh };

  CublasMatrix left;
  CublasMatrix right;
  CublasMatrix result;
  std::optional<TensorView> bias;
  Activation activation = Activation::none;  // Only with a bias.

  // In the order above.
  TensorViews tensors() const;
};

// Which of cuBLASLt's kernels a matmul takes.
enum class CublasKernel {
  first_choice,
  // One that another such matmul has, if cuBLASLt ranks it among the best few. The first launch of
  // each kernel takes milliseconds, and most new sizes have a new first choice.
  carried_over,
};

// The largest batch that one call takes on every card.
inline constexpr std::int64_t most_cublas_batches = 65535;

// Empty unless the region is a rank-3 matmul, perhaps with a bias and a GELU, that one call
// computes.
std::optional<CublasForm> cublas_form(const Region& region);

}  // namespace cudnnkit::detail
