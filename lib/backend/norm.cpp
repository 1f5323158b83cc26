#include <cmath>
#include <cudnnkit/backend/norms.hpp>

#include "backend/norm_shape.hpp"
#include "core/names.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::backend {
namespace {

using detail::cat;
using detail::Checks;
using detail::named;
using OptionalTensor = std::optional<Tensor>;

cudnnBackendNormMode_t to_cudnn(NormMode mode) {
  // In the order of NormMode.
  constexpr const char* names[] = {"CUDNN_LAYER_NORM", "CUDNN_RMS_NORM",   "CUDNN_INSTANCE_NORM",
                                   "CUDNN_BATCH_NORM", "CUDNN_GROUP_NORM", "CUDNN_ADA_LAYER_NORM"};
  return detail::cudnn_value<cudnnBackendNormMode_t>(names[static_cast<std::size_t>(mode)]);
}

detail::OperationDraft draft_of(cudnnBackendDescriptorType_t type, const Checks& check,
                                NormMode mode) {
  detail::OperationDraft operation(type, check.operation());
  if (mode == NormMode::adaptive_layer) operation.needs("an adaptive layer norm", {9, 7, 0});
  return operation;
}

void check_statistics(const Checks& check, NormMode mode, const Tensor& x, const Dims& dims,
                      const OptionalTensor& mean, const OptionalTensor& inverse_variance) {
  if (mode == NormMode::rms && mean) check.refuse("it has no mean. Leave out ", named(*mean), ".");
  if (!inverse_variance || (!mean && mode != NormMode::rms)) {
    check.refuse("it needs ",
                 mode == NormMode::rms ? "inverse_variance" : "mean and inverse_variance",
                 ", of type ", detail::real_compute_type({x}), " and sizes ", dims, ".");
  }
  for (const OptionalTensor& statistic : {mean, inverse_variance}) {
    check.sizes(statistic, dims, cat(named(x), " with size 1 along each normalized axis"));
    check.type(statistic, {detail::real_compute_type({x})});
  }
}

void check_batch_only(const Checks& check, NormMode mode, const std::vector<Tensor>& peers) {
  if (!peers.empty() && mode != NormMode::batch)
    check.refuse("only a batch norm has peers. Leave them out.");
}

}  // namespace

Operation NormBuilder::build() const {
  const Checks check(detail::name_of(mode_) + " norm");
  const bool training = phase_ == Phase::training;
  const detail::NormShape shape =
      detail::norm_shape(check, mode_, x_, {scale_ ? scale_ : bias_, inverse_variance_, groups_});
  const DataType compute = detail::real_compute_type({x_}, y_);
  const Tensor y = check.output_like(y_, x_, compute);
  for (const OptionalTensor& parameter : {scale_, bias_})
    check.sizes(parameter, shape.parameters, cat(named(x_)));
  if (training || mode_ == NormMode::batch) {
    check_statistics(check, mode_, x_, shape.statistics, mean_, inverse_variance_);
  } else if (mean_ || inverse_variance_) {
    check.refuse("inference keeps no statistics. Leave them out, or use NormBuilder::training.");
  }
  if (running_ && (!training || mode_ != NormMode::batch))
    check.refuse("only a batch norm in training has running statistics. Leave them out.");
  if (running_) {
    detail::check_running(check, *running_, *mean_);
    if (element_count(x_.dims()) == x_.dims()[1])
      check.refuse(named(x_),
                   " has one value in each channel, so its unbiased variance is not defined. Leave "
                   "out the running statistics.");
  }
  check_batch_only(check, mode_, peers_);
  detail::check_epsilon(check.operation(), epsilon_);
  check.residence(epsilon_tensor_, Residence::by_value);
  check.type(epsilon_tensor_, {f32, f64});
  check.rank(epsilon_tensor_, x_.dims().size(), "that of x");

  NormBuilder complete = *this;
  detail::OperationDraft operation =
      draft_of(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR, check, mode_);
  operation.set(CUDNN_ATTR_OPERATION_NORM_FWD_MODE, to_cudnn(mode_))
      .set(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE,
           training ? CUDNN_NORM_FWD_TRAINING : CUDNN_NORM_FWD_INFERENCE)
      .reads(CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, x_)
      .reads(CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, scale_)
      .reads(CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, bias_)
      .writes(CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, y);
  if (training) {
    operation.writes(CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, mean_)
        .writes(CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, inverse_variance_);
  } else {
    operation.reads(CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, mean_)
        .reads(CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, inverse_variance_);
  }
  if (training || mode_ != NormMode::batch) {
    if (!epsilon_tensor_)
      complete.epsilon(detail::fixed_number("epsilon", compute, x_.dims().size(), epsilon_));
    operation.reads(CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, complete.epsilon_tensor_);
  }
  if (running_) {
    operation.reads(CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC, running_->momentum)
        .reads(CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC, running_->mean)
        .reads(CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC, running_->variance)
        .writes(CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, running_->new_mean)
        .writes(CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC, running_->new_variance)
        .updates(running_->mean, running_->new_mean)
        .updates(running_->variance, running_->new_variance);
  }
  return operation.reads_all(CUDNN_ATTR_OPERATION_NORM_FWD_PEER_STAT_DESCS, peers_)
      .finish(peers_.empty() ? complete : detail::Meaning{}, compute);
}

Operation NormBackwardBuilder::build() const {
  const Checks check(detail::name_of(mode_) + " norm_backward");
  const detail::NormShape shape = detail::norm_shape(
      check, mode_, x_, {scale_ ? scale_ : bias_gradient_, inverse_variance_, std::nullopt});
  check.sizes_like(dy_, x_);
  check.sizes_like(dx_, x_);
  for (const OptionalTensor& parameter : {scale_, scale_gradient_, bias_gradient_})
    check.sizes(parameter, shape.parameters, cat(named(x_)));
  check_statistics(check, mode_, x_, shape.statistics, mean_, inverse_variance_);
  check_batch_only(check, mode_, peers_);

  return draft_of(CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR, check, mode_)
      .set(CUDNN_ATTR_OPERATION_NORM_BWD_MODE, to_cudnn(mode_))
      .reads(CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, x_)
      .reads(CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, dy_)
      .reads(CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, mean_)
      .reads(CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, inverse_variance_)
      .reads(CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, scale_)
      .reads_all(CUDNN_ATTR_OPERATION_NORM_BWD_PEER_STAT_DESCS, peers_)
      .writes(CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, dx_)
      .writes(CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, scale_gradient_)
      .writes(CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, bias_gradient_)
      .finish(peers_.empty() ? *this : detail::Meaning{},
              detail::real_compute_type({x_, dy_, dx_}));
}

}  // namespace cudnnkit::backend
