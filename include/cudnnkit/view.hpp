#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>
#include <type_traits>

// CUDA's 16-bit types, whose headers a program need not include.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace cudnnkit {

/// A tensor in device memory that the caller owns. A view of const memory cannot be an output.
class CUDNNKIT_API View {
 public:
  View(void* data, DataType type, const Dims& dims, const Layout& layout = packed);
  View(const void* data, DataType type, const Dims& dims, const Layout& layout = packed);

  /// The same memory with the last two axes swapped.
  View transposed() const;

  const void* data() const { return data_; }
  bool writable() const { return writable_; }
  DataType type() const { return type_; }
  const Dims& dims() const { return dims_; }
  const Dims& strides() const { return strides_; }

 private:
  const void* data_;
  bool writable_ = false;
  DataType type_;
  Dims dims_;
  Dims strides_;
};

/// The data type of elements of the C++ type `T`.
template <typename T>
struct DataTypeOf;
template <typename T>
struct DataTypeOf<const T> : DataTypeOf<T> {};
template <>
struct DataTypeOf<double> : std::integral_constant<DataType, f64> {};
template <>
struct DataTypeOf<float> : std::integral_constant<DataType, f32> {};
template <>
struct DataTypeOf<__half> : std::integral_constant<DataType, f16> {};
template <>
struct DataTypeOf<__nv_bfloat16> : std::integral_constant<DataType, bf16> {};

/// A view whose type follows from a pointer to `double`, `float`, `__half` or `__nv_bfloat16`.
template <typename T>
View view(T* data, const Dims& dims, const Layout& layout = packed) {
  return {data, DataTypeOf<T>::value, dims, layout};
}

}  // namespace cudnnkit
