#include <cmath>
#include <cudnnkit/backend/random.hpp>

#include "backend/operation_draft.hpp"
#include "core/strides.hpp"

namespace cudnnkit::backend {

Operation RandomBuilder::build() const {
  const detail::Checks check("random");
  const std::size_t rank = y_.dims().size();
  if (!std::isfinite(first_) || !std::isfinite(second_))
    check.refuse("the parameters of the distribution must be finite.");
  for (const std::optional<Tensor>& number : {seed_tensor_, offset_}) {
    check.sizes(number, detail::filled(rank, 1), detail::cat("the rank of ", detail::named(y_)));
    check.type(number, {DataType::int64});
  }

  Descriptor settings(CUDNN_BACKEND_RNG_DESCRIPTOR, "random settings");
  settings.set(CUDNN_ATTR_RNG_DISTRIBUTION, distribution_);
  if (distribution_ == CUDNN_RNG_DISTRIBUTION_BERNOULLI) {
    if (first_ < 0 || first_ > 1) check.refuse("a probability is from 0 to 1, not ", first_, ".");
    settings.set(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, first_);
  } else if (distribution_ == CUDNN_RNG_DISTRIBUTION_UNIFORM) {
    if (first_ > second_)
      check.refuse("the minimum, ", first_, ", must not exceed the maximum, ", second_, ".");
    settings.set(CUDNN_ATTR_RNG_UNIFORM_DIST_MINIMUM, first_)
        .set(CUDNN_ATTR_RNG_UNIFORM_DIST_MAXIMUM, second_);
  } else {
    if (second_ < 0)
      check.refuse("the standard deviation must not be negative, but is ", second_, ".");
    settings.set(CUDNN_ATTR_RNG_NORMAL_DIST_MEAN, first_)
        .set(CUDNN_ATTR_RNG_NORMAL_DIST_STANDARD_DEVIATION, second_);
  }

  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR, "random");
  operation.set(CUDNN_ATTR_OPERATION_RNG_DESC, settings.finalize());
  if (!seed_tensor_) operation.set(CUDNN_ATTR_OPERATION_RNG_SEED, seed_);
  return operation.reads(CUDNN_ATTR_OPERATION_RNG_SEED, seed_tensor_)
      .reads(CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC,
             offset_ ? *offset_ : detail::fixed_number("offset", DataType::int64, rank, 0))
      .writes(CUDNN_ATTR_OPERATION_RNG_YDESC, y_)
      .finish_or_decline(*this, detail::real_compute_type({y_}));
}

}  // namespace cudnnkit::backend
