#include <atomic>
#include <cudnnkit/backend/tensor.hpp>

#include "backend/to_cudnn.hpp"
#include "core/limits.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"

namespace cudnnkit::backend {

Tensor TensorBuilder::build() const {
  static std::atomic<std::int64_t> next_id{std::int64_t{1} << 40};
  const detail::Named named{name_, dims_};
  const Dims strides = detail::check_storage(named, type_, layout_, alignment_);
  // cuDNN 9.19 finalizes rank 1, but 9.10 refuses it and may not say why.
  if (dims_.size() < 2 || dims_.size() > detail::max_backend_rank) {
    detail::invalid("tensor ", named, ": cuDNN takes a rank from 2 to ", detail::max_backend_rank,
                    ", not ", dims_.size(),
                    ". Add sizes of 1 in front, merge dimensions, or use cudnnkit::Graph.");
  }
  if (element_count(dims_) == 0) {
    detail::invalid("tensor ", named,
                    " is empty, and cuDNN has no engine for that. Skip the call, or use "
                    "cudnnkit::Graph.");
  }
  if (residence_ == Residence::by_value && element_count(dims_) != 1) {
    detail::invalid("tensor ", named, " is passed by value, so every size must be 1.");
  }

  const std::int64_t id = id_ ? *id_ : ++next_id;
  Descriptor descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, "tensor " + name_);
  descriptor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, detail::to_cudnn(type_))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims_)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment_);
  if (residence_ == Residence::virtual_tensor) descriptor.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, true);
  if (residence_ == Residence::by_value) descriptor.set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, true);

  Tensor tensor(descriptor.finalize());
  tensor.name_ = name_;
  tensor.id_ = id;
  tensor.type_ = type_;
  tensor.dims_ = dims_;
  tensor.strides_ = strides;
  tensor.alignment_ = alignment_;
  tensor.residence_ = residence_;
  return tensor;
}

}  // namespace cudnnkit::backend
