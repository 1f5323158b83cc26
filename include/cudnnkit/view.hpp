#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>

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

/// A view whose type follows from the pointer.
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
inline View view(__half* data, const Dims& dims, const Layout& layout = packed) {
  return {data, f16, dims, layout};
}
inline View view(const __half* data, const Dims& dims, const Layout& layout = packed) {
  return {data, f16, dims, layout};
}
inline View view(__nv_bfloat16* data, const Dims& dims, const Layout& layout = packed) {
  return {data, bf16, dims, layout};
}
inline View view(const __nv_bfloat16* data, const Dims& dims, const Layout& layout = packed) {
  return {data, bf16, dims, layout};
}

}  // namespace cudnnkit
