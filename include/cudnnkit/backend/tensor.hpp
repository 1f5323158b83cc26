#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>
#include <optional>
#include <string>
#include <utility>

namespace cudnnkit::backend {

/// Where a tensor's data is when a plan runs.
enum class Residence {
  device,          ///< In device memory, bound by pointer.
  virtual_tensor,  ///< Nowhere: it passes from one operation to the next inside the engine.
  by_value,        ///< One number on the host.
};

/// Describes data and holds none. Operations that name one tensor are joined by it.
class Tensor : public Object {
 public:
  const std::string& name() const { return name_; }
  /// cuDNN's "unique id", which ties the tensor to a pointer in a variant pack.
  std::int64_t id() const { return id_; }
  DataType type() const { return type_; }
  const Dims& dims() const { return dims_; }
  const Dims& strides() const { return strides_; }
  std::size_t alignment() const { return alignment_; }
  Residence residence() const { return residence_; }

 private:
  friend class TensorBuilder;
  using Object::Object;

  std::string name_;
  std::int64_t id_ = 0;
  DataType type_ = f32;
  Dims dims_;
  Dims strides_;
  std::size_t alignment_ = 0;
  Residence residence_ = Residence::device;
};

class CUDNNKIT_API TensorBuilder {
 public:
  /// `dims` are in logical order whatever the layout: 2 to 8 of them, none 0.
  TensorBuilder(std::string name, DataType type, const Dims& dims)
      : name_(std::move(name)), type_(type), dims_(dims) {}

  /// Default packed.
  TensorBuilder& layout(const Layout& layout) { return layout_ = layout, *this; }
  /// In elements, in place of a named layout.
  TensorBuilder& strides(const Dims& strides) { return layout(Layout::strided(strides)); }
  /// A promise about every pointer that will be bound: a power of two, in bytes. Default 16.
  TensorBuilder& alignment(std::size_t bytes) { return alignment_ = bytes, *this; }
  /// Default: a fresh id, above 2^40 so that it cannot meet a chosen one.
  TensorBuilder& id(std::int64_t id) { return id_ = id, *this; }
  /// An intermediate with no memory. Its type is honoured, so give it f32 to avoid rounding.
  TensorBuilder& make_virtual() { return residence_ = Residence::virtual_tensor, *this; }
  /// A scalar passed from the host. Every size must be 1.
  TensorBuilder& by_value() { return residence_ = Residence::by_value, *this; }

  [[nodiscard]] Tensor build() const;

 private:
  std::string name_;
  DataType type_;
  Dims dims_;
  Layout layout_;
  std::size_t alignment_ = 16;
  std::optional<std::int64_t> id_;
  Residence residence_ = Residence::device;
};

}  // namespace cudnnkit::backend
