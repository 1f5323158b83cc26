#include "choose/tables.hpp"

#include <algorithm>

#include "choose/step_time.hpp"
#include "core/conv_roles.hpp"
#include "core/types.hpp"
#include "cublas/form.hpp"
#include "driver/versions.hpp"
#include "ops/conv.hpp"
#include "ops/pointwise.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

using namespace rewrite;

Link maybe(Rewriter* rewriter) { return {rewriter, Link::Need::if_it_applies}; }

// The tables are never destroyed, since a program may compile while it exits.
const Table& kept(Table table) { return *new Table(std::move(table)); }

bool never(const Situation& /*situation*/) { return false; }

bool sizes_change(const Situation& s) { return s.policy.sizes() == Sizes::changing; }

// A rewrite that only buys speed has kernels to compile, which a small product does not repay.
bool is_big(const Situation& s) { return is_worth_racing(s.region.head()) && !sizes_change(s); }

// If sizes change, a new one should not change the route.
bool may_be_big(const Situation& s) { return is_big(s) || sizes_change(s); }

bool is_bare(const Situation& s) { return is_unfused(s.region); }

// With changing sizes a fused matmul seldom has an engine, and asking for one takes milliseconds.
bool is_bare_or_fixed(const Situation& s) { return is_bare(s) || !sizes_change(s); }

// cuDNN compiles slowly before Ampere, and the kernels that it compiles for groups are mostly
// empty.
bool compiles_well(const Situation& s) {
  const auto* const conv = s.region.head().as<Convolution>();
  return !before_ampere(s.card) && !sizes_change(s) &&
         (conv == nullptr || conv->geometry.groups() == 1);
}

bool may_be_big_from_ampere(const Situation& s) { return may_be_big(s) && !before_ampere(s.card); }

bool may_be_big_in_true_f32(const Situation& s) {
  return may_be_big(s) && !suits_tensor_cores(s.region.head());
}

bool is_big_or_depthwise(const Situation& s) {
  const Node& head = s.region.head();
  return is_big(s) || (sizes_change(s) && conv_tensors(head).w.dims[1] == 1 &&
                       head.get<Convolution>().geometry.groups() > 1);
}

// cuBLASLt would split such a sum. With the kernels that round their partial sums ruled out, it can
// then pick one that is tens of times slower. An f32 result rules out none.
bool is_deep_and_unaligned(const Situation& s) {
  constexpr std::int64_t deepest_unsplit = 512;
  const TensorView& a = s.region.head().inputs[0];
  return is_half(a.type) && is_half(s.region.result().type) && a.dims[2] > deepest_unsplit &&
         !has_whole_rows(s.region);
}

bool is_shallow_or_aligned(const Situation& s) { return !is_deep_and_unaligned(s); }

// The libraries have kernels of their own for additions and a ReLU.
bool has_usual_epilogue(const Region& product) {
  return std::all_of(product.nodes.begin() + 1, product.nodes.end(), [](const Node& node) {
    return is_plain(node, PointwiseMode::add) || is_plain(node, PointwiseMode::relu);
  });
}

// Glue multiplies more slowly than the libraries do. That must cost less than the launch, and the
// trip through memory, that it may save.
bool gains_in_glue(const Situation& s) {
  if (!is_big(s) || cublas_form(s.region)) return false;
  return fused_matmul_delay(s.region, s.card) <
         pass_time(has_usual_epilogue(s.region) ? TensorViews{} : TensorViews{s.region.result()},
                   s.card);
}

const Table& on_cublas() {
  static const Table& table = kept({
      {{use_cublas}, Runner::cublas, is_shallow_or_aligned},
      {{sum_in_f32, use_cublas}, Runner::cublas, is_deep_and_unaligned},
  });
  return table;
}

const Table& fused_in_glue() {
  static const Table& table = kept({{{fuse_matmul}, Runner::direct, gains_in_glue}});
  return table;
}

const Table& conv_as_it_lies() {
  static const Table& table = kept({
      {{order_epilogue}, Runner::precompiled_engine},
      {{}, Runner::precompiled_engine},
      {{}, Runner::engine, compiles_well},
  });
  return table;
}

const Table& conv_on_cudnn() {
  static const Table& table = kept({
      {{pad_groups}, conv_as_it_lies, may_be_big_from_ampere},
      {{}, conv_as_it_lies},
      {{split_after_prefix, maybe(order_epilogue)}, Runner::precompiled_engine},
      {{pad_explicitly}, conv_as_it_lies},
      {{maybe(pad_explicitly), change_layout}, conv_as_it_lies},
      {{round_result}, conv_on_cudnn},
  });
  return table;
}

// For a convolution whose tensors a rewrite has just laid out.
const Table& unfolded_conv() {
  static const Table& table = kept({
      {{conv_as_matmul}, on_cublas, may_be_big_in_true_f32},
      {{conv_as_matmul}, fused_in_glue},
      {{}, conv_as_it_lies},
      {{split_after_prefix, maybe(order_epilogue)}, Runner::precompiled_engine},
      {{round_result}, conv_as_it_lies},
  });
  return table;
}

const Table& matmul();

const Table& convolution() {
  static const Table& table = kept({
      {{split_long_sum}, convolution},
      {{conv_as_matmul, scale_to_f16}, matmul},
      {{conv_as_matmul}, on_cublas, may_be_big_in_true_f32},
      {{conv_as_matmul}, fused_in_glue},
      {{convolve_directly}, Runner::direct, is_big_or_depthwise},
      {{repair_groups}, conv_on_cudnn, may_be_big},
      {{fold_blend}, conv_as_it_lies},
      {{}, conv_on_cudnn},
      {{conv_as_matmul}, on_cublas, is_big},
      {{unfold_image}, unfolded_conv, may_be_big},
      {{fold_patches}, unfolded_conv, may_be_big},
      {{split_after_head}, convolution},
      {{widen}, conv_on_cudnn},
      {{widen_bytes}, convolution},
  });
  return table;
}

const Table& matmul_as_it_lies() {
  static const Table& table = kept({
      {{multiply_few_rows}, Runner::direct, is_big},
      {{}, on_cublas},
      {{}, Runner::precompiled_engine, is_bare_or_fixed},
      {{sum_in_f32}, Runner::precompiled_engine, is_bare},
      {{}, Runner::engine, compiles_well},
      {{matmul_as_conv}, conv_as_it_lies, never},
  });
  return table;
}

const Table& matmul_in_tf32() {
  static const Table& table = kept({
      {{}, Runner::engine},
      {{matmul_as_conv}, conv_as_it_lies},
  });
  return table;
}

const Table& matmul_on_any_layout() {
  static const Table& table = kept({
      {{}, matmul_as_it_lies},
      {{change_layout}, matmul_as_it_lies},
  });
  return table;
}

const Table& matmul() {
  static const Table& table = kept({
      {{split_long_sum}, matmul},
      {{maybe(split_after_head), split_tf32}, matmul_in_tf32, may_be_big},
      {{scale_to_f16}, matmul},
      {{maybe(split_after_head), split_deep_tf32x3, scale_to_f16}, matmul},
      {{}, fused_in_glue},
      {{}, matmul_as_it_lies},
      {{split_after_head}, matmul},
      {{pad_matmul}, matmul_as_it_lies, is_big},
      {{change_layout}, matmul_as_it_lies},
      {{round_result}, matmul_on_any_layout},
      {{split_depth}, matmul_as_it_lies, never},
      {{widen}, matmul_on_any_layout, never},
      {{widen_bytes}, matmul},
  });
  return table;
}

const Table& bound_by_memory() {
  static const Table& table = kept({
      {{stage_reduction}, Runner::glue},
      {{find_maxima_once}, Runner::glue},
      {{}, Runner::glue},
      {{}, Runner::engine},
      {{split_images}, Runner::engine},
  });
  return table;
}

const Table& only_an_engine() {
  static const Table& table = kept({{{}, Runner::engine}});
  return table;
}

}  // namespace

const std::vector<Rewriter*>& legalizing_rewrites() {
  static const auto& all = *new std::vector<Rewriter*>{
      skip_empty,    relabel_matmul, lift_conv,          split_unfusable, flatten_batch,
      multiply_once, split_batch,    widen_missing_type, repack_filter};
  return all;
}

const Table& table_for(const Region& region) {
  if (needs_engine(region.head().family())) return only_an_engine();
  if (!region.is_product()) return bound_by_memory();
  return is_conv(region.kind()) ? convolution() : matmul();
}

bool is_worth_racing(const Node& node) {
  constexpr std::int64_t many_elements = 1 << 17;
  const auto has_many = [](const TensorView& view) {
    return element_count(view.dims) > many_elements;
  };
  return is_large(node) || std::any_of(node.inputs.begin(), node.inputs.end(), has_many) ||
         std::any_of(node.outputs.begin(), node.outputs.end(), has_many);
}

}  // namespace cudnnkit::detail
