#include "plan/options.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

using Options = std::vector<Option>;

std::vector<Rewrite> listed(MaybeRewrite rewrite) {
  if (!rewrite) return {};
  return {std::move(*rewrite)};
}

bool is_large(const Task& task) { return multiply_adds(task.head()) > large_multiply_adds; }

// Only the catch-all engine is trusted with this.
bool only_scales(const Op& conv) { return conv.alpha != 1 && conv.beta == 0; }

// Precompiled fusions are a convolution and at most three more operations.
std::vector<Rewrite> prefix_splits(const Task& task, Buffers& buffers) {
  std::vector<Rewrite> rewrites;
  if (task.kind() != OperationKind::conv) return rewrites;
  for (std::size_t count = std::min<std::size_t>(task.ops.size() - 1, 4); count > 2; --count) {
    rewrites.push_back(split_fusion(task, count, buffers));
  }
  return rewrites;
}

// The true-f32 convolutions give each tile of the result to one block, which then walks the whole
// depth. With few tiles most of the card waits. Splitting copies a, and b too unless it is
// row-major.
bool is_thin_f32(const Task& task, ComputeCapability card) {
  constexpr std::int64_t few_outputs = 1 << 16;
  constexpr std::int64_t deep = 2048;
  const Op& head = task.head();
  if (task.kind() != OperationKind::matmul || before_ampere(card) || !is_large(task)) return false;
  const Ref& a = head.inputs[0];
  const Ref& b = head.inputs[1];
  return a.type == f32 && head.precision == Precision::exact && a.dims[2] >= deep &&
         element_count(head.output.dims) <= few_outputs && a.dims[1] <= b.dims[2] &&
         has_layout(b, packed);
}

std::vector<Rewrite> depth_splits(const Task& task, Buffers& buffers) {
  std::vector<Rewrite> rewrites;
  for (const std::int64_t pieces : {16, 4}) {
    if (auto rewrite = split_depth(task, pieces, buffers)) rewrites.push_back(std::move(*rewrite));
  }
  return rewrites;
}

MaybeRewrite widen_for(ComputeCapability card, const Task& task, Buffers& buffers) {
  return widen(task, before_ampere(card) ? Precision::exact : Precision::tf32, buffers);
}

}  // namespace

Ways Ways::all() {
  Ways ways{};
  ways.bits_ = ~0U;
  return ways;
}

const Options& options_for(const Task& task) {
  using W = Way;
  constexpr Occasion always = Occasion::always;
  // Never destroyed, so that static objects may compile as they go.
  static const auto& light = *new Options{
      {W::stage_reduction, always, {W::glue}},
      {W::glue, always, {}},
      {W::engine, always, {}},
      {W::split_images, always, {W::engine}},
  };
  static const auto& fused = *new Options{
      {W::sum_in_f32, always, {W::precompiled_engine}},
      {W::fold_blend, always, {W::engine}},
      {W::engine, always, {}},
      {W::split_after_prefix, always, {W::precompiled_engine}},
      {W::fuse_in_other_layout, always, {W::engine}},
      {W::split_after_head, always, Ways::all()},
      {W::fold_large_scaling, Occasion::if_nothing_else, {W::engine}},
  };
  static const auto& bare = *new Options{
      {W::split_long_sum, always, Ways::all()},
      {W::sum_in_f32, always, {W::precompiled_engine}},
      {W::tf32x3, always, {W::engine, W::as_convolution}},
      {W::split_thin_f32, always, {W::as_convolution, W::change_layout}},
      {W::engine, always, {}},
      {W::as_convolution, always, {W::engine}},
      {W::pad_explicitly, always, {W::engine, W::change_layout}},
      {W::change_layout, always, {W::engine, W::as_convolution}},
      {W::widen,
       Occasion::if_nothing_else,
       {W::engine, W::as_convolution, W::pad_explicitly, W::change_layout}},
      {W::split_depth, Occasion::when_tuning, {W::engine, W::as_convolution, W::change_layout}},
  };
  if (!multiplies(task.kind())) return light;
  return is_bare(task) ? bare : fused;
}

MaybeRewrite required_rewrite(const Task& task, ComputeCapability card, Buffers& buffers) {
  if (auto rewrite = skip_empty(task, buffers)) return rewrite;
  if (!multiplies(task.kind())) return std::nullopt;
  if (auto rewrite = relabel_matmul(task)) return rewrite;
  if (auto rewrite = lift_conv(task)) return rewrite;
  const bool odd_rank = task.kind() == OperationKind::matmul && task.head().output.dims.size() != 3;
  const bool lacks_type = task.head().inputs[0].type == bf16 && before_ampere(card);
  if (!is_bare(task) && (odd_rank || lacks_type || repeats_product(task) || is_huge(task)))
    return split_fusion(task, 1, buffers);
  if (auto rewrite = flatten_batch(task, buffers)) return rewrite;
  if (auto rewrite = multiply_once(task, buffers)) return rewrite;
  if (auto rewrite = split_batch(task, buffers)) return rewrite;
  if (lacks_type) {
    MaybeRewrite rewrite = widen_for(card, task, buffers);
    rewrite.value().reason += ", since bf16 needs Ampere";
    return rewrite;
  }
  return repack_filter(task, buffers);
}

std::vector<Rewrite> rewrites_for(Way way, const Task& task, ComputeCapability card,
                                  const Latitude& latitude, Buffers& buffers) {
  switch (way) {
    case Way::stage_reduction:
      return listed(stage_reduction(task, buffers));
    case Way::tf32x3:
      // On a small problem the split would cost more than tensor cores save.
      return listed(before_ampere(card) || !is_large(task) ? std::nullopt
                                                           : split_tf32(task, buffers));
    case Way::fold_blend:
    case Way::fold_large_scaling: {
      const MaybeRewrite folded = fold_blend(task, buffers);
      const bool late = folded && is_large(task) && only_scales(folded->tasks[0].head());
      return listed(late == (way == Way::fold_large_scaling) ? folded : std::nullopt);
    }
    case Way::split_after_prefix:
      return prefix_splits(task, buffers);
    case Way::split_after_head:
      return {split_fusion(task, 1, buffers)};
    case Way::as_convolution:
      return matmul_as_conv(task);
    case Way::pad_explicitly:
      return listed(pad_explicitly(task, buffers));
    case Way::fuse_in_other_layout:
    case Way::change_layout:
      return change_layout(task, buffers);
    case Way::widen:
      if (latitude.widening == Latitude::Widening::unless_large_f16 && is_large(task)) return {};
      return listed(widen_for(card, task, buffers));
    case Way::split_thin_f32:
      return listed(is_thin_f32(task, card) ? split_depth(task, 4, buffers) : std::nullopt);
    case Way::split_depth:
      return depth_splits(task, buffers);
    case Way::sum_in_f32:
      return listed(sum_in_f32(task, card, buffers));
    case Way::split_long_sum:
      return listed(split_long_sum(task, buffers));
    case Way::split_images:
      return listed(split_images(task));
    case Way::engine:
    case Way::precompiled_engine:
    case Way::glue:
      break;
  }
  return {};
}

std::vector<Latitude> latitudes_for(const Task& task, ComputeCapability card) {
  Latitude last;
  last.deviations = Deviations::last_resort;
  if (!multiplies(task.kind())) return {Latitude{}, last};
  std::vector<Latitude> latitudes;
  // Before Ampere compilation is slow, but not so slow as giving up tensor cores on a large
  // problem.
  if (before_ampere(card)) {
    latitudes.push_back({Latitude::Engines::precompiled, CatchAll::refused_if_large,
                         Latitude::Widening::unless_large_f16});
  }
  if (is_large(task)) latitudes.push_back({Latitude::Engines::any, CatchAll::refused_if_large});
  latitudes.emplace_back();
  latitudes.push_back(last);
  return latitudes;
}

}  // namespace cudnnkit::detail
