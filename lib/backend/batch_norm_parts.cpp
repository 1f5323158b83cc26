#include <cmath>
#include <cudnnkit/backend/norms.hpp>

#include "backend/norm_shape.hpp"

namespace cudnnkit::backend {
namespace {

void check_per_channel(const detail::Checks& check, const Tensor& x,
                       std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    check.sizes(tensor, detail::per_channel(x.dims()),
                detail::cat("the channels of ", detail::named(x)));
    check.type(tensor, {f32, f16, bf16});
  }
}

}  // namespace

Operation ChannelSumsBuilder::build() const {
  check_per_channel(detail::Checks("channel_sums"), x_, {sum_, square_sum_});
  return detail::OperationDraft(CUDNN_BACKEND_OPERATION_GEN_STATS_DESCRIPTOR, "channel_sums")
      .set(CUDNN_ATTR_OPERATION_GENSTATS_MODE, CUDNN_GENSTATS_SUM_SQSUM)
      .set(CUDNN_ATTR_OPERATION_GENSTATS_MATH_PREC, CUDNN_DATA_FLOAT)
      .reads(CUDNN_ATTR_OPERATION_GENSTATS_XDESC, x_)
      .writes(CUDNN_ATTR_OPERATION_GENSTATS_SUMDESC, sum_)
      .writes(CUDNN_ATTR_OPERATION_GENSTATS_SQSUMDESC, square_sum_)
      .finish(*this);
}

Operation BatchNormFinalizeBuilder::build() const {
  const detail::Checks check("batch_norm_finalize");
  const auto& [sum, square_sum, scale, bias] = inputs_;
  const auto& [multiplier, addend, mean, inverse_variance] = outputs_;
  check_per_channel(check, sum,
                    {sum, square_sum, scale, bias, multiplier, addend, mean, inverse_variance});
  if (count_ < (running_ ? 2 : 1))
    check.refuse("the count must be 1 or more, and 2 or more with running statistics, but is ",
                 count_, ".");
  detail::check_epsilon(check.operation(), epsilon_);
  if (running_) detail::check_running(check, *running_, mean);

  const std::size_t rank = sum.dims().size();
  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_BN_FINALIZE_STATISTICS_DESCRIPTOR,
                                   check.operation());
  operation.set(CUDNN_ATTR_OPERATION_BN_FINALIZE_STATS_MODE, CUDNN_BN_FINALIZE_STATISTICS_TRAINING)
      .set(CUDNN_ATTR_OPERATION_BN_FINALIZE_MATH_PREC, CUDNN_DATA_FLOAT)
      .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_Y_SUM_DESC, sum)
      .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_Y_SQ_SUM_DESC, square_sum)
      .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_SCALE_DESC, scale)
      .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_BIAS_DESC, bias)
      .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_ACCUM_COUNT_DESC,
             detail::fixed_number("count", DataType::int64, rank, static_cast<double>(count_)))
      .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_EPSILON_DESC,
             detail::fixed_number("epsilon", f32, rank, epsilon_))
      .writes(CUDNN_ATTR_OPERATION_BN_FINALIZE_EQ_SCALE_DESC, multiplier)
      .writes(CUDNN_ATTR_OPERATION_BN_FINALIZE_EQ_BIAS_DESC, addend)
      .writes(CUDNN_ATTR_OPERATION_BN_FINALIZE_SAVED_MEAN_DESC, mean)
      .writes(CUDNN_ATTR_OPERATION_BN_FINALIZE_SAVED_INV_STD_DESC, inverse_variance);
  if (running_) {
    operation.reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_EXP_AVERATE_FACTOR_DESC, running_->momentum)
        .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_PREV_RUNNING_MEAN_DESC, running_->mean)
        .reads(CUDNN_ATTR_OPERATION_BN_FINALIZE_PREV_RUNNING_VAR_DESC, running_->variance)
        .writes(CUDNN_ATTR_OPERATION_BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC, running_->new_mean)
        .writes(CUDNN_ATTR_OPERATION_BN_FINALIZE_UPDATED_RUNNING_VAR_DESC, running_->new_variance)
        .updates(running_->mean, running_->new_mean)
        .updates(running_->variance, running_->new_variance);
  }
  return operation.finish(*this);
}

Operation BatchNormWeightsBuilder::build() const {
  const detail::Checks check("batch_norm_weights");
  const auto& [dy, x, mean, inverse_variance, scale] = inputs_;
  const auto& [scale_gradient, bias_gradient, dy_multiplier, x_multiplier, addend] = outputs_;
  check.sizes_like(dy, x);
  check_per_channel(check, x,
                    {mean, inverse_variance, scale, scale_gradient, bias_gradient, dy_multiplier,
                     x_multiplier, addend});
  return detail::OperationDraft(CUDNN_BACKEND_OPERATION_BN_BWD_WEIGHTS_DESCRIPTOR,
                                check.operation())
      .set(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_MATH_PREC, CUDNN_DATA_FLOAT)
      .reads(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DY_DESC, dy)
      .reads(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_X_DESC, x)
      .reads(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_MEAN_DESC, mean)
      .reads(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_INVSTD_DESC, inverse_variance)
      .reads(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_BN_SCALE_DESC, scale)
      .writes(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DBN_SCALE_DESC, scale_gradient)
      .writes(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_DBN_BIAS_DESC, bias_gradient)
      .writes(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_DY_SCALE_DESC, dy_multiplier)
      .writes(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_X_SCALE_DESC, x_multiplier)
      .writes(CUDNN_ATTR_OPERATION_BN_BWD_WEIGHTS_EQ_BIAS, addend)
      .finish(*this);
}

}  // namespace cudnnkit::backend
