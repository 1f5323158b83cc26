#include "ops/attention_scaling.hpp"

#include <cmath>

#include "core/strides.hpp"
#include "ops/f16_scaling.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
using Pass = AttentionPass;

}  // namespace

AttentionScaling::AttentionScaling(Lowering& lowering, Parts& parts, Node& node,
                                   Visibility& visibility,
                                   const std::optional<TensorView>& seen_keys)
    : lowering_(lowering), parts_(parts), key_heads_(node.inputs[Pass::k].dims[1]) {
  TensorViews& inputs = node.inputs;
  const Pass given = node.get<Pass>();
  const std::optional<TensorView> real_queries = visibility.real_queries();
  const auto sum = [&](const TensorView& a, const TensorView& b) {
    return parts.apply(Mode::add, {a, b});
  };
  const TensorView of_q = exponents_of(inputs[Pass::q], real_queries);
  const TensorView of_k = exponents_of(inputs[Pass::k], seen_keys);
  TensorView of_v = exponents_of(inputs[Pass::v], seen_keys);
  exponents_ = {of_v};
  if (!given.is_forward()) {
    // The kernels subtract products with o from those with v, so the two share an exponent.
    of_v = parts.apply(Mode::max, {of_v, exponents_of(inputs[Pass::o], real_queries)});
    const TensorView of_d_o = exponents_of(inputs[Pass::d_o], real_queries);
    const TensorView of_both = sum(of_v, of_d_o);
    exponents_ = {sum(of_both, of_k), sum(of_both, of_q), of_d_o};
    inputs[Pass::o] = scaled(inputs[Pass::o], of_v);
    inputs[Pass::d_o] = scaled(inputs[Pass::d_o], of_d_o);
  }
  inputs[Pass::q] = scaled(inputs[Pass::q], of_q);
  inputs[Pass::k] = scaled(inputs[Pass::k], of_k);
  inputs[Pass::v] = scaled(inputs[Pass::v], of_v);

  // The gradient of a score is a difference of two sums of products below 2^30, times the scale.
  // This scale keeps it within f16.
  const double terms = static_cast<double>(inputs[Pass::v].dims[3]) / (1 - given.dropout);
  const double scale = node.edit<Pass>().scale = std::exp2(-16 - std::ceil(std::log2(terms)));
  lost_scale_ = parts.number(given.scale / scale);
  const TensorView factors = parts.temporary("factors", f32, of_q.dims);
  parts.emit(scaling_node(Scaling::restored, {lost_scale_, sum(of_q, of_k)}, factors));
  inputs.push_back(reshaped(factors, sublist(factors.dims, 0, 4)).value());
}

TensorView AttentionScaling::exponents_of(const TensorView& operand,
                                          const std::optional<TensorView>& counts) {
  const TensorView x = by_heads(operand, key_heads_);
  Dims rows = x.dims;
  rows[last_axis] = 1;
  parts_.start_kernel({x.dims, rows});
  const TensorView own = lowering_.temporary("exponent", f32, x.dims, strides_like({x}, x.dims));
  parts_.emit(scaling_node(Scaling::exponent, {x}, own));
  TensorView of_rows = parts_.reduce(ReduceMode::max, own, rows);
  if (counts) of_rows = parts_.apply(Mode::select, {of_rows, parts_.number(-126), *counts});
  parts_.end_kernel();
  return parts_.reduce(ReduceMode::max, of_rows, {rows[0], key_heads_, 1, 1, 1});
}

TensorView AttentionScaling::scaled(const TensorView& operand, const TensorView& exponents) {
  const TensorView copy = parts_.temporary("scaled", f16, operand.dims);
  parts_.emit(scaling_node(Scaling::high, {by_heads(operand, key_heads_), exponents},
                           by_heads(copy, key_heads_)));
  return copy;
}

void AttentionScaling::restore(std::size_t i, const TensorView& sums, const TensorView& result) {
  TensorView x = by_heads(sums, key_heads_);
  const bool has_scale = exponents_.size() > 1 && i != Pass::dv;
  if (has_scale) x = parts_.apply(Mode::mul, {x, lost_scale_});
  parts_.emit(scaling_node(Scaling::restored, {x, exponents_[i]}, by_heads(result, key_heads_)));
}

}  // namespace cudnnkit::detail
