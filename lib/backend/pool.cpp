#include "backend/operation_parts.hpp"
#include "backend/to_cudnn.hpp"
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
  const cudnnDataType_t compute = detail::compute_type_of(tensors_);
  if (kind_ == OperationKind::pool) {
    Descriptor operation(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, name);
    operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC,
                  settings_of(detail::resolve_pool(name, first, last, pool_), compute));
    return detail::finish_operation(
        operation,
        {CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC},
        tensors_);
  }

  const Pool pool = detail::resolve_pool(name, last, first, pool_);
  std::vector<Descriptor::Attribute> attributes{CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC};
  if (tensors_.size() == 4) {
    detail::check_result(name, detail::named(tensors_[1]), last.dims, detail::cat(last));
    detail::check_result(name, detail::named(tensors_[2]), first.dims, detail::cat(first));
    attributes.push_back(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_XDESC);
    attributes.push_back(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_YDESC);
  } else if (pool.mode() == PoolMode::max) {
    detail::invalid(name, ": max pooling needs the forward x and y to find each maximum for ", last,
                    ". Use the overload that takes them.");
  }
  attributes.push_back(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC);
  Descriptor operation(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, name);
  operation.set(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC, settings_of(pool, compute));
  return detail::finish_operation(operation, attributes, tensors_);
}

}  // namespace cudnnkit::backend
