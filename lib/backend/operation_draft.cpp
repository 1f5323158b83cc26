#include "backend/operation_draft.hpp"

#include <algorithm>

#include "backend/tensor_state.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {

using backend::Residence;
using backend::Tensor;

void Checks::sizes(const std::optional<Tensor>& tensor, const Dims& dims,
                   const std::string& source) const {
  if (tensor) check_result(operation_, named(*tensor), dims, source);
}

void Checks::sizes_like(const std::optional<Tensor>& tensor, const Tensor& model) const {
  sizes(tensor, model.dims(), cat(named(model)));
}

void Checks::rank(const std::optional<Tensor>& tensor, std::size_t rank, const char* axes) const {
  if (!tensor || tensor->dims().size() == rank) return;
  refuse(named(*tensor), " has rank ", tensor->dims().size(), ", but needs ", rank, ": ", axes,
         ".");
}

void Checks::type(const std::optional<Tensor>& tensor,
                  std::initializer_list<DataType> types) const {
  if (!tensor || std::count(types.begin(), types.end(), tensor->type()) > 0) return;
  std::vector<std::string> names;
  for (const DataType each : types) names.push_back(cat(each));
  refuse(named(*tensor), " is ", tensor->type(), ". Make it ", join(names, " or "), ".");
}

void Checks::residence(const std::optional<Tensor>& tensor, Residence residence) const {
  if (!tensor || tensor->residence() == residence) return;
  refuse(named(*tensor),
         residence == Residence::device
             ? " must be in device memory. Build it without make_virtual or by_value."
         : residence == Residence::by_value
             ? " must be one number from the host. Build it with by_value or fixed."
             : " must be virtual. Build it with make_virtual.");
}

void Checks::counts(const std::optional<Tensor>& tensor, DataType type, std::size_t rank,
                    std::int64_t count, const char* entry) const {
  Dims dims = filled(rank, 1);
  dims[0] = count;
  sizes(tensor, dims, cat("one number for ", entry));
  this->type(tensor, {type});
  residence(tensor, Residence::device);
}

void Checks::same_type(const Tensor& a, const Tensor& b) const {
  if (a.type() == b.type() || (is_fp8(a.type()) && is_fp8(b.type()))) return;
  refuse(named(a), " is ", a.type(), " but ", named(b), " is ", b.type(),
         ". Give both one type, or use cudnnkit::Graph, which converts.");
}

Tensor Checks::output(const backend::Output& given, const Dims& dims, const std::string& source,
                      DataType usual, const std::optional<Tensor>& like) const {
  sizes(given.tensor(), dims, source);
  if (given.tensor()) return *given.tensor();
  backend::TensorBuilder builder(operation_ + " result", given.type().value_or(usual), dims);
  if (like) builder.strides(strides_in_order(dims, memory_order(like->strides())));
  return builder.make_virtual().build();
}

Tensor Checks::output_like(const backend::Output& given, const Tensor& x, DataType usual) const {
  return output(given, x.dims(), cat(named(x)), usual, x);
}

OperationDraft::OperationDraft(const std::string& type, const std::string& name, Version since)
    : type_(type),
      descriptor_(descriptor_needing({"the operation " + name, since},
                                     cudnn_value<cudnnBackendDescriptorType_t>(
                                         cat("CUDNN_BACKEND_OPERATION_", type, "_DESCRIPTOR")),
                                     name)),
      checks_(name) {}

cudnnBackendAttributeName_t OperationDraft::resolved(const AttributeName& attribute) const {
  if (const auto* const known = std::get_if<cudnnBackendAttributeName_t>(&attribute)) return *known;
  return cudnn_value<cudnnBackendAttributeName_t>(
      cat("CUDNN_ATTR_OPERATION_", type_, "_", std::get<const char*>(attribute)));
}

OperationDraft& OperationDraft::set_as(const AttributeName& attribute, const char* type,
                                       const std::vector<std::int32_t>& values) {
  descriptor_.set_raw(resolved(attribute), cudnn_value<cudnnBackendAttributeType_t>(type),
                      values.size(), values.data());
  return *this;
}

OperationDraft& OperationDraft::reads(const AttributeName& attribute,
                                      const std::optional<Tensor>& tensor) {
  return tensor ? reads_all(attribute, {*tensor}) : *this;
}

OperationDraft& OperationDraft::reads_all(const AttributeName& attribute,
                                          const std::vector<Tensor>& tensors) {
  std::vector<backend::Descriptor> descriptors;
  for (const Tensor& tensor : tensors)
    descriptors.push_back(inputs_.emplace_back(tensor).descriptor());
  return tensors.empty() ? *this : set(attribute, descriptors);
}

OperationDraft& OperationDraft::writes(const AttributeName& attribute,
                                       const std::optional<Tensor>& tensor) {
  if (!tensor) return *this;
  check_writable(named(*tensor), tensor->strides());
  if (tensor->residence() == Residence::by_value) {
    checks_.refuse("the output ", named(*tensor),
                   " cannot be passed by value. Give it device memory.");
  }
  if (state_of(*tensor).transpose_of) {
    checks_.refuse("the output ", named(*tensor),
                   " came from Tensor::transposed, and can only be read. Build a tensor with those "
                   "sizes and strides.");
  }
  return set(attribute, outputs_.emplace_back(*tensor).descriptor());
}

OperationDraft& OperationDraft::also_reads(const Tensor& tensor) {
  return inputs_.push_back(tensor), *this;
}

OperationDraft& OperationDraft::also_writes(const Tensor& tensor) {
  return outputs_.push_back(tensor), *this;
}

OperationDraft& OperationDraft::updates(const Tensor& input, const Tensor& output) {
  state_.updates.emplace_back(input, output);
  return *this;
}

backend::Operation OperationDraft::finish(Meaning meaning, DataType compute_type) {
  descriptor_.finalize();
  return made(std::move(meaning), compute_type);
}

backend::Operation OperationDraft::made(Meaning meaning, DataType compute_type) {
  backend::Operation operation(descriptor_, std::move(inputs_), std::move(outputs_));
  state_.meaning = std::move(meaning);
  state_.compute_type = compute_type;
  Access::state(operation) = std::make_shared<const OperationState>(std::move(state_));
  return operation;
}

backend::Operation OperationDraft::decline(std::string reason, Meaning meaning,
                                           DataType compute_type) {
  state_.declined = std::move(reason);
  return made(std::move(meaning), compute_type);
}

backend::Operation OperationDraft::finish_or_decline(Meaning meaning, DataType compute_type) {
  if (!finalize_if_accepted(descriptor_))
    state_.declined = cat("cuDNN does not describe a ", checks_.operation(), " of this form");
  return made(std::move(meaning), compute_type);
}

bool finalize_if_accepted(backend::Descriptor& descriptor) {
  try {
    descriptor.finalize();
  } catch (const Error& error) {
    if (!is_verdict(error.cudnn_status())) throw;
    return false;
  }
  return true;
}

DataType real_compute_type(const std::vector<Tensor>& tensors) {
  const auto is_f64 = [](const Tensor& tensor) { return tensor.type() == f64; };
  return std::any_of(tensors.begin(), tensors.end(), is_f64) ? f64 : f32;
}

DataType real_compute_type(const std::vector<Tensor>& operands, const backend::Output& output) {
  const bool writes_f64 = (output.tensor() ? output.tensor()->type() : output.type()) == f64;
  return writes_f64 ? f64 : real_compute_type(operands);
}

DataType product_compute_type(const Tensor& a, const Tensor& b, const backend::Output& output) {
  const DataType type = a.type();
  if (type == DataType::complex_f32 || type == DataType::complex_f64) return type;
  return is_integer(type) ? DataType::int32 : real_compute_type({a, b}, output);
}

Tensor fixed_number(const std::string& name, DataType type, std::size_t rank, double number) {
  return backend::TensorBuilder(name, type, filled(rank, 1)).fixed(number).build();
}

}  // namespace cudnnkit::detail
