#pragma once

#include <cudnnkit/device_profile.hpp>
#include <cudnnkit/layout.hpp>
#include <optional>
#include <string>
#include <vector>

#include "graph/task.hpp"

// The fallbacks. Each is a pure function from a task to tasks that compute the same, and knows
// nothing of engines. It returns nothing where it does not apply, and adds its temporaries to
// `buffers`. "Bare" means a matmul or convolution with no operation after it.
namespace cudnnkit::detail {

// A relabelling only renames sizes or skips work, so even Feature::rewriting leaves it alone.
enum class Depth { relabelling, fallback };

struct Rewrite {
  std::string name;
  std::string reason;
  std::vector<Task> tasks;
  Depth depth = Depth::fallback;
};
using MaybeRewrite = std::optional<Rewrite>;

// Whether the result or an operand has no elements.
bool has_empty_tensor(const Op& op);
// No work for an empty result, and the neutral element for an empty sum, min or max.
MaybeRewrite skip_empty(const Task& task, Buffers& buffers);
// A matmul of any rank as one of rank 3, with a batch that shares b folded into the rows.
MaybeRewrite relabel_matmul(const Task& task);
// The same for a bare matmul whose batch axes cannot be merged without a copy.
MaybeRewrite flatten_batch(const Task& task, Buffers& buffers);
// Whether both operands of a rank-3 matmul repeat along its batch, which cuDNN cannot express.
bool repeats_product(const Task& task);
// For such a bare matmul: one product, copied to every batch.
MaybeRewrite multiply_once(const Task& task, Buffers& buffers);
// A 1-D convolution as a 2-D one of height 1.
MaybeRewrite lift_conv(const Task& task);
// Whether a matmul or convolution has a tensor of 2^31 elements or more.
bool is_huge(const Task& task);
// Two halves, for a bare operation that is huge.
MaybeRewrite split_batch(const Task& task, Buffers& buffers);
// A copy of a filter whose layout cuDNN would misread.
MaybeRewrite repack_filter(const Task& task, Buffers& buffers);

// The first `count` operations, then the rest.
Rewrite split_fusion(const Task& task, std::size_t count, Buffers& buffers);
// Scaling and adding to the old output, as a convolution's own alpha and beta.
MaybeRewrite fold_blend(const Task& task, const Buffers& buffers);
// Each 1x1 convolution that computes a bare rank-3 matmul in place, the likely fastest first.
std::vector<Rewrite> matmul_as_conv(const Task& task);
// Copies of whichever tensors are not aligned and dense in a layout that engines favour.
std::vector<Rewrite> change_layout(const Task& task, Buffers& buffers);
// A bare 16-bit operation in f32. TF32 holds such values exactly, so `precision` may allow it.
MaybeRewrite widen(const Task& task, Precision precision, Buffers& buffers);
// A bare convolution with equal padding, on a padded copy if need be.
MaybeRewrite pad_explicitly(const Task& task, Buffers& buffers);
// A bare f32 matmul as one TF32 matmul of three times the depth.
MaybeRewrite split_tf32(const Task& task, Buffers& buffers);
// A bare thin matmul as a batch of shallower ones and a sum, to fill the card.
MaybeRewrite split_depth(const Task& task, std::int64_t pieces, Buffers& buffers);
// A 16-bit matmul with an f32 result of its own, where cuBLASLt would round its partial sums.
MaybeRewrite sum_in_f32(const Task& task, ComputeCapability card, Buffers& buffers);
// A bare true-f32 matmul, convolution or data gradient as several whose sums are short enough to
// stay accurate, and the sum of those.
MaybeRewrite split_long_sum(const Task& task, Buffers& buffers);
// A pooling of more images than cuDNN launches, as several.
MaybeRewrite split_images(const Task& task);
// A long reduction with few results as two, to fill the card.
MaybeRewrite stage_reduction(const Task& task, Buffers& buffers);

}  // namespace cudnnkit::detail
