#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "backend/operation_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {

// An attribute's enumerator, or the end of its name.
using AttributeName = std::variant<cudnnBackendAttributeName_t, const char*>;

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

  // The tensor that was given, if it has these sizes. Else a virtual one, with the `usual` type
  // unless another was asked for, and its axes in the order that they have in `like`.
  backend::Tensor output(const backend::Output& given, const Dims& dims, const std::string& source,
                         DataType usual, const std::optional<backend::Tensor>& like = {}) const;
  backend::Tensor output_like(const backend::Output& given, const backend::Tensor& x,
                              DataType usual) const;

 private:
  std::string operation_;
};

// An operation descriptor on its way to being finalized.
class OperationDraft {
 public:
  OperationDraft(cudnnBackendDescriptorType_t type, const std::string& name)
      : descriptor_(type, name), checks_(name) {}
  // For a type that came with some version, named as in "ROPE_FWD". Its attributes may then be
  // named by their ends, as in "XDESC".
  OperationDraft(const std::string& type, const std::string& name, Version since);

  // Call it before setting what the loaded cuDNN may lack.
  OperationDraft& needs(const std::string& feature, Version since) {
    return add_need(descriptor_, {feature, since}), *this;
  }

  template <class T>
  OperationDraft& set(const AttributeName& attribute, const T& value) {
    return descriptor_.set(resolved(attribute), value), *this;
  }
  // For values of 32 bits whose type C++ does not tell apart, by the name of that type's tag.
  OperationDraft& set_as(const AttributeName& attribute, const char* type,
                         const std::vector<std::int32_t>& values);

  // Each does nothing if there is no tensor.
  OperationDraft& reads(const AttributeName& attribute,
                        const std::optional<backend::Tensor>& tensor);
  OperationDraft& reads_all(const AttributeName& attribute,
                            const std::vector<backend::Tensor>& tensors);
  OperationDraft& writes(const AttributeName& attribute,
                         const std::optional<backend::Tensor>& tensor);
  // For a tensor that one of its parts names.
  OperationDraft& also_reads(const backend::Tensor& tensor);
  OperationDraft& also_writes(const backend::Tensor& tensor);
  // Lets these two be given the same memory.
  OperationDraft& updates(const backend::Tensor& input, const backend::Tensor& output);

  backend::Operation finish(Meaning meaning = {}, DataType compute_type = f32);
  // For a valid operation that cuDNN will not describe. Its descriptor is never finalized.
  backend::Operation decline(std::string reason, Meaning meaning, DataType compute_type);
  // For an operation that cuDNN describes in only some of its valid forms.
  backend::Operation finish_or_decline(Meaning meaning, DataType compute_type = f32);

 private:
  cudnnBackendAttributeName_t resolved(const AttributeName& attribute) const;
  backend::Operation made(Meaning meaning, DataType compute_type);

  std::string type_;
  backend::Descriptor descriptor_;
  Checks checks_;
  std::vector<backend::Tensor> inputs_;
  std::vector<backend::Tensor> outputs_;
  OperationState state_;
};

// False if cuDNN refuses the settings. Any other failure is thrown.
bool finalize_if_accepted(backend::Descriptor& descriptor);

// f64 if a tensor is, and else f32.
DataType real_compute_type(const std::vector<backend::Tensor>& tensors);
// The same for operands and where their result goes.
DataType real_compute_type(const std::vector<backend::Tensor>& operands,
                           const backend::Output& output);
DataType product_compute_type(const backend::Tensor& a, const backend::Tensor& b,
                              const backend::Output& output);

// A by-value tensor with a fixed number.
backend::Tensor fixed_number(const std::string& name, DataType type, std::size_t rank,
                             double number);

}  // namespace cudnnkit::detail
