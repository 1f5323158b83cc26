#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>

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

/// A view whose type follows from the pointer. For f16 and bf16, construct a `View`.
inline View view(float* data, const Dims& dims, const Layout& layout = packed) {
  return {data, f32, dims, layout};
}
inline View view(const float* data, const Dims& dims, const Layout& layout = packed) {
  return {data, f32, dims, layout};
}
inline View view(double* data, const Dims& dims, const Layout& layout = packed) {
  return {data, f64, dims, layout};
}
inline View view(const double* data, const Dims& dims, const Layout& layout = packed) {
  return {data, f64, dims, layout};
}

}  // namespace cudnnkit
