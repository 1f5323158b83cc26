#include "backend/operation_draft.hpp"

#include <algorithm>

#include "backend/tensor_state.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"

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

OperationDraft& OperationDraft::reads(AttributeName attribute,
                                      const std::optional<Tensor>& tensor) {
  return tensor ? reads_all(attribute, {*tensor}) : *this;
}

OperationDraft& OperationDraft::reads_all(AttributeName attribute,
                                          const std::vector<Tensor>& tensors) {
  std::vector<backend::Descriptor> descriptors;
  for (const Tensor& tensor : tensors)
    descriptors.push_back(inputs_.emplace_back(tensor).descriptor());
  return tensors.empty() ? *this : set(attribute, descriptors);
}

OperationDraft& OperationDraft::writes(AttributeName attribute,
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

OperationDraft& OperationDraft::updates(const Tensor& input, const Tensor& output) {
  state_.updates.emplace_back(input, output);
  return *this;
}

backend::Operation OperationDraft::finish(Meaning meaning, DataType compute_type) {
  if (state_.declined.empty()) descriptor_.finalize();
  backend::Operation operation(descriptor_, std::move(inputs_), std::move(outputs_));
  state_.meaning = std::move(meaning);
  state_.compute_type = compute_type;
  Access::state(operation) = std::make_shared<const OperationState>(std::move(state_));
  return operation;
}

backend::Operation OperationDraft::decline(std::string reason, Meaning meaning,
                                           DataType compute_type) {
  state_.declined = std::move(reason);
  return finish(std::move(meaning), compute_type);
}

DataType real_compute_type(const std::vector<Tensor>& tensors) {
  const auto is_f64 = [](const Tensor& tensor) { return tensor.type() == f64; };
  return std::any_of(tensors.begin(), tensors.end(), is_f64) ? f64 : f32;
}

DataType product_compute_type(const std::vector<Tensor>& tensors) {
  const DataType type = tensors[0].type();
  if (type == DataType::complex_f32 || type == DataType::complex_f64) return type;
  return is_integer(type) ? DataType::int32 : real_compute_type(tensors);
}

Tensor fixed_number(const std::string& name, DataType type, std::size_t rank, double number) {
  return backend::TensorBuilder(name, type, filled(rank, 1)).fixed(number).build();
}

}  // namespace cudnnkit::detail
