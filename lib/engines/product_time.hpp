#pragma once

#include <array>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/device_profile.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/policy.hpp>

// How long a kernel should take, in microseconds. It serves to compare routes, and is good to about
// a factor of 2. doc/fallbacks.md explains it.
namespace cudnnkit::detail {

// What a kernel costs before it does any work.
inline constexpr double launch_time = 4;

// Of a kernel that only moves this many bytes.
double copy_time(double bytes, ComputeCapability card);

struct StridedDims {
  Dims dims;
  Dims strides;
};

// A matmul or a convolution, as `groups` products of a [rows, taps * inputs] matrix and a
// [taps * inputs, outputs] one.
struct Workload {
  OperationKind kind = OperationKind::matmul;
  DataType type = f32;
  double groups = 1;
  double rows = 0;
  double inputs = 0;
  double outputs = 0;
  double taps = 1;
  double bytes = 0;
  // Those of the tensors that tensor cores cannot read as they lie, for their layout or alignment.
  double unaligned_bytes = 0;
  double unaligned_tensors = 0;
  bool has_unaligned_operand = false;
  // Whether it is an ungrouped f32 convolution or data gradient of 3x3 taps that keeps the size of
  // its image, or nearly so.
  bool suits_winograd = false;
  // How many tiles an FFT engine would cut each image into. It is 0 but for an ungrouped f32
  // convolution in two dimensions, with a filter of 5x5 or more and a stride of 1.
  double fft_tiles = 0;
  double images = 1;
  // Whether it is the weight gradient of a depthwise convolution of 16-bit channels_last images,
  // with a filter of 5x5 or 7x7. The direct kernel is slow at that, and cuDNN has one made for it.
  bool suits_depthwise_engine = false;
  // Whether it is an ungrouped f32 data gradient.
  bool suits_scatter = false;

  double multiply_adds() const { return groups * rows * inputs * outputs * taps; }
};

// From a product's two operands and its result.
Workload workload_of(OperationKind kind, DataType type, const std::array<StridedDims, 3>& tensors);

// The kinds of kernel that multiply.
enum class Method {
  tensor_cores,  // A cuDNN engine that uses them, but for the one that calls cuBLASLt.
  tiles,         // Any other engine but the catch-all. Most launch once for each group.
  staged_tiles,  // The same, on copies that the engine makes of each group's tensors.
  by_image,      // Tiles for a weight gradient, whose sums are split only between images.
  catch_all,     // cuDNN's convolution that takes any problem, with a thread for each result.
  winograd,      // It has a quarter of the multiplications, and passes through memory between them.
  fft,           // It multiplies the spectra of tiles, so its time hardly depends on the filter.
  depthwise,     // cuDNN's engine for the weight gradient of a depthwise convolution.
  scatter,       // A data gradient that adds the result of each tap to its pixel atomically.
  cublas,
  direct,  // The library's own convolution.
};

double product_time(const Workload& work, Method method, ComputeCapability card);
// The least that a weight gradient takes on tensor cores, if one block walks the whole of each sum.
double unsplit_wgrad_time(const Workload& work);
// The memory that an FFT engine needs for the spectra of the filters, and of one tile of each
// image.
double spectra_bytes(const Workload& work);
// What no kernel beats, even on copies that suit it.
double least_product_time(const Workload& work, Precision precision, ComputeCapability card);

}  // namespace cudnnkit::detail
