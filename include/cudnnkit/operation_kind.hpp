#pragma once

namespace cudnnkit {

/// The leading operation of a cuDNN graph. Engine numbers mean something only within one.
/// Later releases may add kinds.
enum class OperationKind {
  matmul,
  conv,
  dgrad,
  wgrad,
  pointwise,
  reduce,
  pool,
  pool_backward,
  attention,  ///< As one operation, or as the graph that `AttentionBuilder` makes.
  attention_backward,
  norm,
  norm_backward,
  channel_sums,
  batch_norm_finalize,
  batch_norm_weights,
  random,
  concat,
  reshape,
  signal,
  paged_load,
  quantize,
  dequantize,
  expand_band,
  contract_band,
  grouped_matmul,
  grouped_matmul_backward,
  softmax,
  transpose,
  slice,
  band_mask,
  rope,
  rope_backward,
};

}  // namespace cudnnkit
