#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>
#include <cudnnkit/value.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace cudnnkit::detail {
struct TensorState;
enum class TensorUse { usual, discarded, workspace };
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// Where a tensor's data is when a plan runs.
enum class Residence {
  device,          ///< In device memory, bound by pointer.
  virtual_tensor,  ///< Nowhere: it passes from one operation to the next inside the engine.
  by_value,        ///< One number on the host.
};

/// An arrangement of elements that some engines ask for, and that strides cannot describe.
enum class Reordering { none, int8x32, f16x16, f8_128x4 };

/// Describes data and holds none. Operations that name one tensor are joined by it.
class CUDNNKIT_API Tensor : public Object {
 public:
  /// Wraps a finalized tensor descriptor, and reads its attributes. cuDNN will not give the
  /// alignment back, so repeat the one that was set.
  static Tensor wrap(std::string name, const Descriptor& descriptor, std::size_t alignment = 16);
  /// The same for the caller's own descriptor, which must outlive everything built with it.
  static Tensor wrap(std::string name, cudnnBackendDescriptor_t descriptor,
                     std::size_t alignment = 16);

  /// The same memory with the last two axes swapped, to be read. Bind this tensor, and not that.
  Tensor transposed() const;

  const std::string& name() const { return name_; }
  /// cuDNN's "unique id", which ties the tensor to a pointer in a variant pack.
  std::int64_t id() const { return id_; }
  DataType type() const { return type_; }
  const Dims& dims() const { return dims_; }
  const Dims& strides() const { return strides_; }
  std::size_t alignment() const { return alignment_; }
  Residence residence() const { return residence_; }

  /// The number that `TensorBuilder::fixed` gave it.
  std::optional<double> number() const { return number_; }
  /// Null unless it is ragged.
  const Tensor* ragged_offsets() const { return ragged_offsets_.get(); }

 private:
  friend class TensorBuilder;
  friend struct detail::Access;
  using Object::Object;

  std::string name_;
  std::int64_t id_ = 0;
  DataType type_ = f32;
  Dims dims_;
  Dims strides_;
  std::size_t alignment_ = 0;
  Residence residence_ = Residence::device;
  std::optional<double> number_;
  std::shared_ptr<const Tensor> ragged_offsets_;
  std::shared_ptr<const detail::TensorState> state_;
};

class CUDNNKIT_API TensorBuilder {
 public:
  /// `dims` are in logical order whatever the layout: 2 to 8 of them, none 0.
  TensorBuilder(std::string name, DataType type, const Dims& dims)
      : name_(std::move(name)), type_(type), dims_(dims) {}
  /// With the name, the type and the sizes of a Graph's value, for `Graph::apply`.
  explicit TensorBuilder(const Value& value)
      : TensorBuilder(value.name(), value.type(), value.dims()) {}

  /// Default packed.
  TensorBuilder& layout(const Layout& layout) & { return layout_ = layout, *this; }
  TensorBuilder layout(const Layout& layout) && { return std::move(this->layout(layout)); }
  /// In elements, in place of a named layout.
  TensorBuilder& strides(const Dims& strides) & { return layout(Layout::strided(strides)); }
  TensorBuilder strides(const Dims& strides) && { return std::move(this->strides(strides)); }
  /// A promise about every pointer that will be bound: a power of two, in bytes. Default 16.
  TensorBuilder& alignment(std::size_t bytes) & { return alignment_ = bytes, *this; }
  TensorBuilder alignment(std::size_t bytes) && { return std::move(alignment(bytes)); }
  /// Default: a fresh id, above 2^40 so that it cannot meet a chosen one.
  TensorBuilder& id(std::int64_t id) & { return id_ = id, *this; }
  TensorBuilder id(std::int64_t id) && { return std::move(this->id(id)); }
  /// An intermediate with no memory. Its type is honoured, so give it f32 to avoid rounding.
  TensorBuilder& make_virtual() & { return residence_ = Residence::virtual_tensor, *this; }
  TensorBuilder make_virtual() && { return std::move(make_virtual()); }
  /// A scalar passed from the host. Every size must be 1.
  TensorBuilder& by_value() & { return residence_ = Residence::by_value, *this; }
  TensorBuilder by_value() && { return std::move(by_value()); }

  /// The same, but always this number, so that it is never bound.
  TensorBuilder& fixed(double number) & { return number_ = number, by_value(); }
  TensorBuilder fixed(double number) && { return std::move(fixed(number)); }
  /// The same, and cuDNN compiles the number into its kernels.
  TensorBuilder& compiled_in(double number) & {
    return binding_ = Binding::when_compiled, fixed(number);
  }
  TensorBuilder compiled_in(double number) && { return std::move(compiled_in(number)); }
  /// A virtual tensor that nothing has to read. Some of cuDNN's patterns require one.
  TensorBuilder& discard() & { return use_ = detail::TensorUse::discarded, make_virtual(); }
  TensorBuilder discard() && { return std::move(discard()); }
  /// An intermediate that an engine wants in memory. It is part of the workspace, and never bound.
  TensorBuilder& in_workspace() & { return use_ = detail::TensorUse::workspace, *this; }
  TensorBuilder in_workspace() && { return std::move(in_workspace()); }
  /// Each element is a vector of `count` along `axis`, as in NC/32HW32. Sizes and strides count
  /// vectors.
  TensorBuilder& vectorized(std::int64_t axis, std::int64_t count) & {
    return vector_axis_ = axis, vector_count_ = count, *this;
  }
  TensorBuilder vectorized(std::int64_t axis, std::int64_t count) && {
    return std::move(vectorized(axis, count));
  }
  /// Default none.
  TensorBuilder& reordering(Reordering value) & { return reordering_ = value, *this; }
  TensorBuilder reordering(Reordering value) && { return std::move(reordering(value)); }
  /// Sample i starts at element `offsets[i] * unit`, so that samples of unequal length need no
  /// gaps. Their lengths run along the last axis but one. `offsets` is int32 or int64, of sizes
  /// [samples + 1, 1, ...], and must be bound too.
  TensorBuilder& ragged(const Tensor& offsets, std::int64_t unit = 1) & {
    return ragged_offsets_ = offsets, ragged_unit_ = unit, *this;
  }
  TensorBuilder ragged(const Tensor& offsets, std::int64_t unit = 1) && {
    return std::move(ragged(offsets, unit));
  }

  [[nodiscard]] Tensor build() const;

 private:
  enum class Binding { when_run, when_compiled };

  std::string name_;
  DataType type_;
  Dims dims_;
  Layout layout_;
  std::size_t alignment_ = 16;
  std::optional<std::int64_t> id_;
  Residence residence_ = Residence::device;
  std::optional<double> number_;
  detail::TensorUse use_ = detail::TensorUse::usual;
  std::int64_t vector_axis_ = 0;
  std::int64_t vector_count_ = 1;
  Reordering reordering_ = Reordering::none;
  std::optional<Tensor> ragged_offsets_;
  std::int64_t ragged_unit_ = 1;
  Binding binding_ = Binding::when_run;
};

/// Where an operation puts its result. Unless it is given a tensor, the builder makes a virtual one
/// with the right sizes, which `Operation::result` returns.
class Output {
 public:
  /// In the type of the arithmetic, or for an operation that only moves data, in that of its input.
  Output() = default;
  Output(DataType type) : type_(type) {}
  Output(const Tensor& tensor) : tensor_(tensor) {}

  const std::optional<Tensor>& tensor() const { return tensor_; }
  const std::optional<DataType>& type() const { return type_; }

 private:
  std::optional<Tensor> tensor_;
  std::optional<DataType> type_;
};

}  // namespace cudnnkit::backend
