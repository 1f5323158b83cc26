#pragma once

#include <string>
#include <vector>

#include "cudnnkit/policy.hpp"
#include "ir/region.hpp"

namespace cudnnkit::detail {

// A relabelling only renames sizes or skips work, so even Feature::rewriting leaves it alone.
enum class RewriteKind { relabelling, fallback };

// Regions that together compute the same as another.
struct Rewrite {
  std::string name;
  std::string reason;
  std::vector<Region> regions;
  RewriteKind kind = RewriteKind::fallback;
};
using Rewrites = std::vector<Rewrite>;

// What a rewrite may know.
struct Situation {
  const Region& region;
  Buffers& buffers;  // A rewrite adds its temporaries here.
  ComputeCapability card;
  const Policy& policy;
  Caching caching = Caching::allowed;
};

// Gives each valid form of one rewrite, and none if it does not apply. It does not say whether a
// form is fast: the tables in choose/tables.cpp order them, and the race times them.
using Rewriter = Rewrites(const Situation&);

// Whether a product is large enough for `scale_to_f16`, is allowed it, and is a matmul or can
// become one.
bool suits_f16_scaling(const Situation& situation);

// Each is defined and described in the file of its name.
namespace rewrite {
Rewriter change_layout;
Rewriter conv_as_matmul;
Rewriter convolve_directly;
Rewriter find_maxima_once;
Rewriter flatten_batch;
Rewriter fold_blend;
Rewriter fold_patches;
Rewriter fuse_matmul;
Rewriter lift_conv;
Rewriter matmul_as_conv;
Rewriter multiply_few_rows;
Rewriter multiply_once;
Rewriter order_epilogue;
Rewriter pad_explicitly;
Rewriter pad_groups;
Rewriter pad_matmul;
Rewriter relabel_matmul;
Rewriter repack_filter;
Rewriter repair_groups;
Rewriter round_result;
Rewriter scale_to_f16;
Rewriter skip_empty;
Rewriter split_after_head;
Rewriter split_after_prefix;
Rewriter split_batch;
Rewriter split_deep_tf32x3;  // In split_long_sum.cpp.
Rewriter split_depth;
Rewriter split_images;
Rewriter split_long_sum;
Rewriter split_tf32;
Rewriter split_unfusable;
Rewriter stage_reduction;
Rewriter sum_in_f32;
Rewriter unfold_image;
Rewriter use_cublas;
Rewriter widen;
Rewriter widen_bytes;
Rewriter widen_missing_type;
}  // namespace rewrite

}  // namespace cudnnkit::detail
