#include "backend/norm_shape.hpp"
#include "core/strides.hpp"
#include "ops/decomposition.hpp"
#include "ops/norm_backward.hpp"
#include "ops/norm_rules.hpp"

namespace cudnnkit::detail {

namespace {

using Mode = PointwiseMode;

Dims all_but_channels(const Value& x) {
  Dims axes = iota(x.dims().size());
  axes[1] = 0;
  return sublist(axes, 1, axes.size());
}

}  // namespace

void Decomposition::update(const backend::RunningStatistics& running, const Value& mean,
                           const Value& variance, std::int64_t count) {
  const auto [new_mean, new_variance] =
      moved_statistics(graph_, {value(running.mean), value(running.variance)}, {mean, variance},
                       number_or_value(running.momentum), count);
  define(running.new_mean, new_mean);
  define(running.new_variance, new_variance);
}

void Decomposition::add(const backend::NormBuilder& norm) {
  const Value x = value(norm.x_);
  const Norm::Affine affine{value_if_given(norm.scale_), value_if_given(norm.bias_)};
  if (norm.mode_ == NormMode::batch && norm.phase_ == backend::NormBuilder::Phase::inference) {
    Value y = graph_.sub(x, value(*norm.mean_));
    y = graph_.mul(y, value(*norm.inverse_variance_));
    if (affine.scale) y = graph_.mul(y, *affine.scale);
    return define(result(), affine.bias ? graph_.add(y, *affine.bias) : y);
  }
  const NormShape shape =
      norm_shape(Checks("norm"), norm.mode_, norm.x_,
                 {norm.scale_ ? norm.scale_ : norm.bias_, norm.inverse_variance_, norm.groups_});
  const std::vector<Value> results = add_norm(graph_, x, shape.statistics, centring_of(norm.mode_),
                                              affine, number_or_value(*norm.epsilon_tensor_));
  define(result(), results[Normalization::y]);
  if (norm.inverse_variance_)
    define(*norm.inverse_variance_, results[Normalization::inverse_variance]);
  if (norm.mean_) define(*norm.mean_, results[Normalization::mean]);
  if (norm.running_)
    update(*norm.running_, results[Normalization::mean], results[Normalization::variance],
           element_count(x.dims()) / x.dims()[1]);
}

void Decomposition::add(const backend::NormBackwardBuilder& norm) {
  const NormShape shape = norm_shape(
      Checks("norm"), norm.mode_, norm.x_,
      {norm.scale_ ? norm.scale_ : norm.bias_gradient_, norm.inverse_variance_, std::nullopt});
  const Value dy = value(norm.dy_);
  const Value x = value(norm.x_);
  const Norm::Statistics statistics{value_if_given(norm.mean_), value(*norm.inverse_variance_)};
  const Norm::Gradients gradients = add_norm_backward(
      graph_, dy, x, statistics, value_if_given(norm.scale_), shape.parameters, shape.parameters);
  define(norm.dx_, gradients.dx);
  if (norm.scale_gradient_) define(*norm.scale_gradient_, gradients.dscale);
  if (norm.bias_gradient_) define(*norm.bias_gradient_, gradients.dbias);
}

void Decomposition::add(const backend::ChannelSumsBuilder& sums) {
  const Value x = value(sums.x_);
  define(sums.sum_, graph_.reduce(ReduceMode::sum, x, all_but_channels(x)));
  define(sums.square_sum_, graph_.reduce(ReduceMode::sum, graph_.mul(x, x), all_but_channels(x)));
}

void Decomposition::add(const backend::BatchNormFinalizeBuilder& finalize) {
  const auto& [sum, square_sum, scale, bias] = finalize.inputs_;
  const Value count = graph_.literal(static_cast<double>(finalize.count_));
  const Value mean = graph_.div(value(sum), count);
  // Rounding can leave the difference just under 0.
  const Value variance =
      graph_.relu(graph_.sub(graph_.div(value(square_sum), count), graph_.mul(mean, mean)));
  const Value inverse =
      graph_.pointwise(Mode::rsqrt, graph_.add(variance, graph_.literal(finalize.epsilon_)));
  const Value multiplier = graph_.mul(value(scale), inverse);
  define(finalize.outputs_.multiplier, multiplier);
  define(finalize.outputs_.addend, graph_.sub(value(bias), graph_.mul(mean, multiplier)));
  define(finalize.outputs_.mean, mean);
  define(finalize.outputs_.inverse_variance, inverse);
  if (finalize.running_) update(*finalize.running_, mean, variance, finalize.count_);
}

void Decomposition::add(const backend::BatchNormWeightsBuilder& weights) {
  const auto& out = weights.outputs_;
  const Value dy = value(weights.inputs_.dy);
  const Value mean = value(weights.inputs_.mean);
  const Value inverse = value(weights.inputs_.inverse_variance);
  const Value centred = graph_.sub(value(weights.inputs_.x), mean);
  const Value bias_gradient = graph_.reduce(ReduceMode::sum, dy, all_but_channels(dy));
  const Value scale_gradient = graph_.mul(
      graph_.reduce(ReduceMode::sum, graph_.mul(dy, centred), all_but_channels(dy)), inverse);
  const Value dy_multiplier = graph_.mul(value(weights.inputs_.scale), inverse);
  const std::int64_t count = element_count(dy.dims()) / dy.dims()[1];
  const Value share = graph_.div(dy_multiplier, graph_.literal(-static_cast<double>(count)));
  const Value x_multiplier = graph_.mul(graph_.mul(share, scale_gradient), inverse);
  define(out.scale_gradient, scale_gradient);
  define(out.bias_gradient, bias_gradient);
  define(out.dy_multiplier, dy_multiplier);
  define(out.x_multiplier, x_multiplier);
  define(out.addend, graph_.sub(graph_.mul(share, bias_gradient), graph_.mul(x_multiplier, mean)));
}

}  // namespace cudnnkit::detail
