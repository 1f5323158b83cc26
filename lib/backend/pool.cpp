#include "backend/operation_draft.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {
namespace {

std::vector<cudnnFraction_t> fractions(const Dims& values) {
  std::vector<cudnnFraction_t> out;
  for (const std::int64_t value : values) out.push_back({value, 1});
  return out;
}

Descriptor settings_of(const Pool& pool, cudnnDataType_t compute) {
  Descriptor settings(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR, "pool settings");
  return settings.set(CUDNN_ATTR_RESAMPLE_MODE, detail::to_cudnn(pool.mode()))
      .set(CUDNN_ATTR_RESAMPLE_COMP_TYPE, compute)
      .set(CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION, CUDNN_PROPAGATE_NAN)
      .set(CUDNN_ATTR_RESAMPLE_PADDING_MODE,
           pool.mode() == PoolMode::max ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD)
      .set(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, pool.window().size())
      .set(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, fractions(pool.window()))
      .set(CUDNN_ATTR_RESAMPLE_STRIDES, fractions(pool.stride()))
      .set(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, fractions(pool.padding()))
      .set(CUDNN_ATTR_RESAMPLE_POST_PADDINGS, fractions(pool.post_padding()))
      .finalize();
}

}  // namespace

PoolBuilder PoolBuilder::forward(const Tensor& x, const Tensor& y, const Pool& pool) {
  return {OperationKind::pool, {x, y}, pool};
}

PoolBuilder PoolBuilder::forward(const Tensor& x, const Pool& pool) {
  const Dims dims = detail::resolve_pool("pool", detail::named(x), pool).y;
  return forward(x, detail::Checks("pool").output({}, dims, "", detail::real_compute_type({x}), x),
                 pool);
}

PoolBuilder PoolBuilder::backward(const Tensor& dy, const Tensor& dx, const Pool& pool) {
  return {OperationKind::pool_backward, {dy, dx}, pool};
}

PoolBuilder PoolBuilder::backward(const Tensor& dy, const Tensor& x, const Tensor& y,
                                  const Tensor& dx, const Pool& pool) {
  return {OperationKind::pool_backward, {dy, x, y, dx}, pool};
}

Operation PoolBuilder::build() const {
  const std::string& name = detail::name_of(kind_);
  const detail::Named first = detail::named(tensors_.front());
  const detail::Named last = detail::named(tensors_.back());
  const detail::Checks check(name);
  const DataType compute = compute_type_.value_or(detail::real_compute_type(tensors_));
  const bool forward = kind_ == OperationKind::pool;
  const Pool pool = forward ? detail::resolve_pool(name, first, last, pool_)
                            : detail::resolve_pool(name, last, first, pool_);
  const Descriptor settings = settings_of(pool, detail::to_cudnn(compute));
  if (detail::is_dilated(pool)) check.refuse("cuDNN has no dilated pooling. Use cudnnkit::Graph.");
  if (detail::counted_post_padding(pool_, pool)) {
    check.refuse(
        "cuDNN cannot count only a part of the padding, as PoolRounding::ceil needs here. Use "
        "PoolMode::average_without_padding, or cudnnkit::Graph.");
  }
  if (indices_ && pool.mode() != PoolMode::max)
    check.refuse("only a max pooling has indices. Leave out ", detail::named(*indices_), ".");
  check.sizes_like(indices_, forward ? tensors_.back() : tensors_.front());
  check.type(indices_, {DataType::int8});
  if (indices_ && element_count(pool.window()) > 128)
    check.refuse("an int8 index cannot count through a window of ", pool.window(),
                 ". Use cudnnkit::Graph.");

  if (forward) {
    return detail::OperationDraft(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, name)
        .set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC, settings)
        .reads(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, tensors_[0])
        .writes(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, tensors_[1])
        .writes(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_IDXDESC, indices_)
        .finish(*this, compute);
  }

  detail::OperationDraft operation(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, name);
  operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC, settings)
      .reads(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC, tensors_[0]);
  if (tensors_.size() == 4) {
    check.sizes_like(tensors_[1], tensors_.back());
    check.sizes_like(tensors_[2], tensors_.front());
    operation.reads(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_XDESC, tensors_[1])
        .reads(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_YDESC, tensors_[2]);
  } else if (pool.mode() == PoolMode::max && !indices_) {
    check.refuse("max pooling needs the forward x and y to find each maximum for ", last,
                 ". Use the overload that takes them, or give the indices.");
  }
  return operation.reads(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_IDXDESC, indices_)
      .writes(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, tensors_.back())
      .finish(*this, compute);
}

}  // namespace cudnnkit::backend
