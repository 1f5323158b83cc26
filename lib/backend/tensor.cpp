#include <algorithm>
#include <atomic>
#include <cudnnkit/backend/tensor.hpp>
#include <utility>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/numbers.hpp"
#include "core/rules.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

bool is_bound(const backend::Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  return tensor.residence() != backend::Residence::virtual_tensor && !tensor.number() &&
         state.use == TensorUse::usual && !state.transpose_of;
}

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {
namespace {

using detail::invalid;
using detail::Named;

void check_ragged_offsets(const Named& tensor, const Tensor& offsets) {
  Dims dims = detail::filled(tensor.dims.size(), 1);
  dims[0] = tensor.dims[0] + 1;
  const bool integers = offsets.type() == DataType::int32 || offsets.type() == DataType::int64;
  if (offsets.dims() == dims && integers && offsets.residence() == Residence::device) return;
  invalid("tensor ", tensor, ": its ragged offsets, ", detail::named(offsets), " of type ",
          offsets.type(), ", must be int32 or int64 in device memory, with the sizes ", dims,
          ": the start of each sample, and the end of the last.");
}

cudnnBackendTensorReordering_t to_cudnn(Reordering reordering) {
  if (reordering == Reordering::int8x32) return CUDNN_TENSOR_REORDERING_INT8x32;
  if (reordering == Reordering::f16x16) return CUDNN_TENSOR_REORDERING_F16x16;
  return detail::cudnn_value<cudnnBackendTensorReordering_t>("CUDNN_TENSOR_REORDERING_F8_128x4");
}

Descriptor::Attribute ragged_unit_attribute() {
  return detail::cudnn_value<Descriptor::Attribute>("CUDNN_ATTR_TENSOR_RAGGED_OFFSET_MULTIPLIER");
}

void set_constant(Descriptor& descriptor, DataType type, double number) {
  detail::add_need(descriptor, {"a tensor that is compiled in", {9, 22, 0}});
  const auto element = std::make_shared<double>();
  detail::store_number(type, number, element.get());
  detail::keep_alive(descriptor, element);
  descriptor.set(detail::cudnn_value<Descriptor::Attribute>("CUDNN_ATTR_TENSOR_CONSTANT_VALUE"),
                 static_cast<void*>(element.get()));
}

// cuDNN's boolean takes a bit in memory, and ours a byte. Elsewhere the two are the same.
DataType type_of(const std::string& name, cudnnDataType_t type, Residence residence) {
  if (type == CUDNN_DATA_BOOLEAN && residence == Residence::device) return DataType::bit;
  const std::string cudnn_name = detail::enum_name("cudnnDataType_t", type);
  if (cudnn_name == "CUDNN_DATA_BYTE_BOOLEAN") return DataType::boolean;
  for (const DataType each : detail::enumerators<DataType>()) {
    if (cudnn_name == detail::traits_of(each).cudnn_name) return each;
  }
  invalid("tensor ", name, " has the type ", cudnn_name, ", which cudnnkit::DataType lacks.");
}

}  // namespace

Tensor Tensor::wrap(std::string name, const Descriptor& descriptor, std::size_t alignment) {
  if (descriptor.type() != CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
    invalid("tensor ", name,
            ": only a CUDNN_BACKEND_TENSOR_DESCRIPTOR can be wrapped, and this is a ",
            detail::cudnn_name(descriptor.type()), ".");
  }
  Tensor tensor(descriptor);
  tensor.id_ = descriptor.get<std::int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  tensor.dims_ = descriptor.get_all<std::int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS);
  tensor.strides_ = descriptor.get_all<std::int64_t>(CUDNN_ATTR_TENSOR_STRIDES);
  tensor.alignment_ = alignment;
  if (descriptor.get<bool>(CUDNN_ATTR_TENSOR_IS_VIRTUAL))
    tensor.residence_ = Residence::virtual_tensor;
  if (descriptor.get<bool>(CUDNN_ATTR_TENSOR_IS_BY_VALUE)) tensor.residence_ = Residence::by_value;
  tensor.type_ = type_of(name, descriptor.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE),
                         tensor.residence_);
  detail::TensorState state;
  state.wrapped = true;
  state.vector_count = descriptor.get<std::int64_t>(CUDNN_ATTR_TENSOR_VECTOR_COUNT);
  if (state.vector_count > 1)
    state.vector_axis = descriptor.get<std::int64_t>(CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION);
  // cuDNN is given this as an enum, and gives it back only as an int64.
  state.reordering =
      static_cast<Reordering>(descriptor.get<std::int64_t>(CUDNN_ATTR_TENSOR_REORDERING_MODE));
  for (const detail::Setting& setting : detail::state_of(descriptor).settings) {
    if (setting.attribute == ragged_unit_attribute())
      state.ragged_unit = descriptor.get<std::int64_t>(setting.attribute);
    if (setting.attribute != CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC || setting.descriptors.empty())
      continue;
    tensor.ragged_offsets_ =
        std::make_shared<const Tensor>(wrap(name + " offsets", setting.descriptors[0], alignment));
  }
  detail::check_storage({name, tensor.dims_}, tensor.type_, Layout::strided(tensor.strides_),
                        alignment);
  tensor.state_ = std::make_shared<const detail::TensorState>(state);
  tensor.name_ = std::move(name);
  return tensor;
}

Tensor Tensor::wrap(std::string name, cudnnBackendDescriptor_t descriptor, std::size_t alignment) {
  if (descriptor == nullptr) invalid("tensor ", name, ": the descriptor to wrap is null.");
  const auto state = std::make_shared<detail::DescriptorState>();
  state->raw = descriptor;
  state->borrowed = true;
  state->type = CUDNN_BACKEND_TENSOR_DESCRIPTOR;
  state->label = "tensor " + name;
  return wrap(std::move(name), detail::Access::make<Descriptor>(state), alignment);
}

Tensor Tensor::transposed() const {
  if (state_->transpose_of) return *state_->transpose_of;
  if (residence_ != Residence::device || !detail::is_bound(*this) || state_->vector_count != 1 ||
      state_->reordering != Reordering::none) {
    invalid("transposed: ", detail::named(*this),
            " must be a tensor that you bind in device memory, neither vectorized nor reordered. "
            "Use a ReshapeBuilder on any other.");
  }
  Dims order = detail::iota(dims_.size());
  std::swap(order[order.size() - 2], order[order.size() - 1]);
  TensorBuilder builder(name_ + " transposed", type_, detail::permuted(dims_, order));
  builder.strides(detail::permuted(strides_, order)).alignment(alignment_);
  if (ragged_offsets_) builder.ragged(*ragged_offsets_, state_->ragged_unit);
  Tensor tensor = builder.build();
  detail::TensorState state;
  state.transpose_of = *this;
  tensor.state_ = std::make_shared<const detail::TensorState>(state);
  return tensor;
}

Tensor TensorBuilder::build() const {
  static std::atomic<std::int64_t> next_id{std::int64_t{1} << 40};
  const Named named{name_, dims_};
  if (type_ == DataType::int8x4 || type_ == DataType::uint8x4 || type_ == DataType::int8x32) {
    invalid("tensor ", named, ": cuDNN's backend does not take the type ", type_,
            ". Use the type of its elements, with vectorized(1, ", size_of(type_), ").");
  }
  if (type_ == DataType::fast_f32_for_fp8)
    invalid("tensor ", named, ": ", type_, " is only a compute type. Give it to compute_type.");
  const Dims strides = detail::check_storage(named, type_, layout_, alignment_);
  // cuDNN 9.19 finalizes rank 1, but 9.10 refuses it and may not say why.
  if (dims_.size() < 2 || dims_.size() > detail::max_backend_rank) {
    invalid("tensor ", named, ": cuDNN takes a rank from 2 to ", detail::max_backend_rank, ", not ",
            dims_.size(), ". Add sizes of 1 in front, merge dimensions, or use cudnnkit::Graph.");
  }
  if (element_count(dims_) == 0) {
    invalid("tensor ", named,
            " is empty, and cuDNN has no engine for that. Skip the call, or use cudnnkit::Graph.");
  }
  if (residence_ == Residence::by_value && element_count(dims_) != 1) {
    invalid("tensor ", named, " is passed by value, so every size must be 1.");
  }
  if (residence_ == Residence::by_value && detail::is_opaque(type_)) {
    invalid("tensor ", named, " is passed by value, but a number cannot be converted to ", type_,
            ". Put it in device memory.");
  }
  if ((number_ && residence_ != Residence::by_value) ||
      (use_ == detail::TensorUse::workspace && residence_ != Residence::device) ||
      (use_ == detail::TensorUse::discarded && residence_ != Residence::virtual_tensor)) {
    invalid("tensor ", named,
            " cannot be in two places. Call only one of make_virtual, discard, by_value, fixed and "
            "in_workspace.");
  }
  if (vector_count_ < 1)
    invalid("tensor ", named, ": a vector has 1 element or more, not ", vector_count_, ".");
  if (ragged_offsets_) check_ragged_offsets(named, *ragged_offsets_);
  if (ragged_unit_ < 1 || ragged_unit_ > detail::max_int32)
    invalid("tensor ", named, ": a ragged offset counts units of 1 to 2^31 - 1 elements, not ",
            ragged_unit_, ".");

  const std::int64_t id = id_ ? *id_ : ++next_id;
  Descriptor descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, "tensor " + name_);
  detail::add_need(descriptor, detail::need_of(type_));
  descriptor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, detail::to_cudnn(type_))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims_)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment_);
  if (residence_ == Residence::virtual_tensor) descriptor.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, true);
  if (residence_ == Residence::by_value) descriptor.set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, true);
  if (number_ && binding_ == Binding::when_compiled) set_constant(descriptor, type_, *number_);
  detail::TensorState state{use_, 0, vector_count_, reordering_};
  if (vector_count_ > 1) {
    state.vector_axis = detail::resolve_axis("vectorized", named, vector_axis_);
    descriptor.set(CUDNN_ATTR_TENSOR_VECTOR_COUNT, vector_count_)
        .set(CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION, state.vector_axis);
  }
  if (reordering_ == Reordering::f8_128x4)
    detail::add_need(descriptor, {"the reordering f8_128x4", {9, 7, 0}});
  if (reordering_ != Reordering::none)
    descriptor.set(CUDNN_ATTR_TENSOR_REORDERING_MODE, to_cudnn(reordering_));
  if (ragged_offsets_)
    descriptor.set(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, ragged_offsets_->descriptor());
  if (ragged_unit_ != 1) {
    detail::add_need(descriptor, {"a unit for ragged offsets", {9, 24, 0}});
    descriptor.set(ragged_unit_attribute(), state.ragged_unit = ragged_unit_);
  }

  Tensor tensor(descriptor.finalize());
  tensor.name_ = name_;
  tensor.id_ = id;
  tensor.type_ = type_;
  tensor.dims_ = dims_;
  tensor.strides_ = strides;
  tensor.alignment_ = alignment_;
  tensor.residence_ = residence_;
  tensor.number_ = number_;
  if (ragged_offsets_) tensor.ragged_offsets_ = std::make_shared<const Tensor>(*ragged_offsets_);
  tensor.state_ = std::make_shared<const detail::TensorState>(state);
  return tensor;
}

}  // namespace cudnnkit::backend
