#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "backend/enum_names.hpp"
#include "backend/operation_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

// One of cuDNN's enumerators, or the name of one that older headers lack.
template <class Enum>
struct Enumerated {
  Enumerated(Enum given) : value(given) {}
  Enumerated(const char* name) : value(cudnn_value<Enum>(name)) {}
  Enum value;
};
using AttributeName = Enumerated<cudnnBackendAttributeName_t>;

// The checks that builders share. Each throws invalid_problem, with the operation's name first.
class Checks {
 public:
  explicit Checks(std::string operation) : operation_(std::move(operation)) {}

  const std::string& operation() const { return operation_; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    invalid(operation_, ": ", parts...);
  }

  // Each of these passes if the tensor is absent.
  // `source` completes "... which follow from <source>".
  void sizes(const std::optional<backend::Tensor>& tensor, const Dims& dims,
             const std::string& source) const;
  void sizes_like(const std::optional<backend::Tensor>& tensor, const backend::Tensor& model) const;
  void rank(const std::optional<backend::Tensor>& tensor, std::size_t rank, const char* axes) const;
  void type(const std::optional<backend::Tensor>& tensor,
            std::initializer_list<DataType> types) const;
  void residence(const std::optional<backend::Tensor>& tensor, backend::Residence residence) const;
  // An int32 or int64 in device memory, with one element for each of `count` entries.
  void counts(const std::optional<backend::Tensor>& tensor, DataType type, std::size_t rank,
              std::int64_t count, const char* entry) const;

  void same_type(const backend::Tensor& a, const backend::Tensor& b) const;

 private:
  std::string operation_;
};

// An operation descriptor on its way to being finalized.
class OperationDraft {
 public:
  OperationDraft(Enumerated<cudnnBackendDescriptorType_t> type, const std::string& name)
      : descriptor_(type.value, name), checks_(name) {}

  template <class T>
  OperationDraft& set(AttributeName attribute, const T& value) {
    return descriptor_.set(attribute.value, value), *this;
  }
  backend::Descriptor& descriptor() { return descriptor_; }

  // Each does nothing if there is no tensor.
  OperationDraft& reads(AttributeName attribute, const std::optional<backend::Tensor>& tensor);
  OperationDraft& reads_all(AttributeName attribute, const std::vector<backend::Tensor>& tensors);
  OperationDraft& writes(AttributeName attribute, const std::optional<backend::Tensor>& tensor);
  // Lets these two be given the same memory.
  OperationDraft& updates(const backend::Tensor& input, const backend::Tensor& output);

  backend::Operation finish(Meaning meaning = {}, DataType compute_type = f32);
  // For a valid operation that cuDNN will not describe. Its descriptor is never finalized.
  backend::Operation decline(std::string reason, Meaning meaning, DataType compute_type);

 private:
  backend::Descriptor descriptor_;
  Checks checks_;
  std::vector<backend::Tensor> inputs_;
  std::vector<backend::Tensor> outputs_;
  OperationState state_;
};

// f64 if a tensor is, and else f32.
DataType real_compute_type(const std::vector<backend::Tensor>& tensors);
// For a product's two operands and its result.
DataType product_compute_type(const std::vector<backend::Tensor>& tensors);

// A by-value tensor with a fixed number.
backend::Tensor fixed_number(const std::string& name, DataType type, std::size_t rank,
                             double number);

}  // namespace cudnnkit::detail
