#pragma once

#include <vector>

#include "plan/engine_finder.hpp"
#include "rewrite/rewrites.hpp"

namespace cudnnkit::detail {

// The order in which a task's ways of running are tried.

// A way to run a task.
enum class Way {
  engine,
  precompiled_engine,  // `engine`, less those that compile at run time.
  glue,
  stage_reduction,
  tf32x3,
  fold_blend,
  fold_large_scaling,
  fuse_in_other_layout,
  split_after_prefix,
  split_after_head,
  as_convolution,
  pad_explicitly,
  change_layout,
  widen,
  split_thin_f32,
  split_depth,
  sum_in_f32,
  split_long_sum,
  split_images,
};

// The ways still open to a task. A rewrite closes some for its results, so that searches end, and
// so that a copy is never made only to be followed by the rewrite that was really needed.
class Ways {
 public:
  Ways(std::initializer_list<Way> ways) {
    for (const Way way : ways) bits_ |= 1U << static_cast<unsigned>(way);
  }
  static Ways all();
  bool has(Way way) const { return (bits_ >> static_cast<unsigned>(way) & 1U) != 0; }

 private:
  unsigned bits_ = 0;
};

// When a way is worth trying.
enum class Occasion { always, if_nothing_else, when_tuning };

struct Option {
  Way way;
  Occasion occasion;
  Ways then;
};

const std::vector<Option>& options_for(const Task& task);

// What must happen to a task before anything else can, if anything.
MaybeRewrite required_rewrite(const Task& task, ComputeCapability card, Buffers& buffers);

// The rewrites that a way offers for a task; none for an engine or glue.
std::vector<Rewrite> rewrites_for(Way way, const Task& task, ComputeCapability card,
                                  const Latitude& latitude, Buffers& buffers);

// The latitudes to search with, in turn.
std::vector<Latitude> latitudes_for(const Task& task, ComputeCapability card);

}  // namespace cudnnkit::detail
