#include <cmath>
#include <cudnnkit/backend/resample.hpp>
#include <vector>

#include "backend/operation_draft.hpp"

namespace cudnnkit::backend {
namespace {

double value_of(Fraction fraction) {
  return static_cast<double>(fraction.numerator) / static_cast<double>(fraction.denominator);
}

}  // namespace

Operation ResampleBuilder::build() const {
  const detail::Checks check("resample");
  const std::size_t rank = x_.dims().size();
  if (rank < 3 || rank > 5)
    check.refuse(detail::named(x_), " must be [N, C] and then 1 to 3 spatial sizes.");
  for (const Fraction fraction : {stride_, padding_, post_padding_}) {
    if (fraction.numerator >= 0 && fraction.denominator > 0) continue;
    check.refuse("the fraction ", fraction.numerator, "/", fraction.denominator,
                 " must not be negative, and needs a denominator of 1 or more.");
  }
  if (stride_.numerator == 0 || window_ < 1)
    check.refuse("the stride and the window must be more than 0.");
  Dims dims = x_.dims();
  for (std::size_t axis = 2; axis < rank; ++axis) {
    const double room =
        static_cast<double>(dims[axis] - window_) + value_of(padding_) + value_of(post_padding_);
    // The margin keeps a whole quotient of thirds from rounding down.
    dims[axis] = 1 + std::llround(std::floor(room / value_of(stride_) + 1e-9));
  }
  check.sizes(y_, dims,
              detail::cat(detail::named(x_), " by 1 + (size + padding - window) / stride"));

  if (kind_ == OperationKind::pool_backward && mode_ == ResampleMode::nearest && !indices_)
    check.refuse(
        "the gradient of nearest resampling needs the indices that the forward pass wrote.");
  if (indices_ && (mode_ != ResampleMode::nearest || std::pow(window_, rank - 2) > 128))
    check.refuse(
        "only nearest resampling has indices, in windows of up to 128 elements. Leave out ",
        detail::named(*indices_), ".");
  check.sizes_like(indices_, y_);
  check.type(indices_, {DataType::int8});

  const auto each_axis = [&](Fraction fraction) {
    return std::vector(rank - 2, cudnnFraction_t{fraction.numerator, fraction.denominator});
  };
  const DataType compute = detail::real_compute_type({x_, y_});
  Descriptor settings(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR, "resample settings");
  settings
      .set(CUDNN_ATTR_RESAMPLE_MODE,
           mode_ == ResampleMode::nearest ? CUDNN_RESAMPLE_NEAREST : CUDNN_RESAMPLE_BILINEAR)
      .set(CUDNN_ATTR_RESAMPLE_COMP_TYPE, detail::to_cudnn(compute))
      .set(CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION, CUDNN_PROPAGATE_NAN)
      .set(CUDNN_ATTR_RESAMPLE_PADDING_MODE, CUDNN_EDGE_VAL_PAD)
      .set(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, rank - 2)
      .set(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, each_axis({window_, 1}))
      .set(CUDNN_ATTR_RESAMPLE_STRIDES, each_axis(stride_))
      .set(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, each_axis(padding_))
      .set(CUDNN_ATTR_RESAMPLE_POST_PADDINGS, each_axis(post_padding_));
  const bool is_forward = kind_ == OperationKind::pool;
  detail::OperationDraft operation(is_forward ? "RESAMPLE_FWD" : "RESAMPLE_BWD",
                                   is_forward ? "resample" : "resample_backward", {9, 0, 0});
  const bool is_described = detail::finalize_if_accepted(settings);
  if (is_described) operation.set("DESC", settings);
  if (is_forward) {
    operation.reads("XDESC", x_).writes("YDESC", y_).writes("IDXDESC", indices_);
  } else {
    operation.reads("DYDESC", y_).reads("IDXDESC", indices_).writes("DXDESC", x_);
  }
  if (is_described) return operation.finish_or_decline(*this, compute);
  return operation.decline("cuDNN does not describe a resampling of this geometry", *this, compute);
}

}  // namespace cudnnkit::backend
